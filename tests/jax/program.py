"""What a test program is, and the list of all of them."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

Tree = object  # Arrays in any nesting of tuples, lists and dictionaries.
Function = Callable[..., Tree]


@dataclasses.dataclass(frozen=True)
class Program:
    function: Function
    arguments: Sequence[Tree]
    # For each argument a specification such as "b, _", or None. These programs take only jax.export's route.
    symbolic: Sequence[str | None] | None = None
    x64: bool = False
    donated: Sequence[int] = ()


PROGRAMS: dict[str, Program] = {}
_generator = np.random.default_rng(0)


def program(
    *arguments: Tree,
    symbolic: Sequence[str | None] | None = None,
    x64: bool = False,
    donated: Sequence[int] = (),
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        PROGRAMS[function.__name__] = Program(function, arguments, symbolic, x64, donated)
        return function

    return register


def normal(*shape: int, scale: float = 1.0, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    return np.asarray(_generator.standard_normal(shape) * scale).astype(dtype)


def integers(low: int, high: int, *shape: int, dtype: DTypeLike = np.int32) -> NDArray[Any]:
    return np.asarray(_generator.integers(low, high, shape)).astype(dtype)


def key(seed: int, kind: str = "threefry2x32") -> jax.Array:
    return jax.random.key(seed, impl=kind)
