"""What a workload is: one program, written the way each framework's users would write it."""

import dataclasses
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from arrays import Inputs

Array = Any  # of JAX or of PyTorch
Arrays = list[np.ndarray]
Outputs = tuple[Array, ...]
Program = Callable[..., Outputs]
InputMaker = Callable[..., Arrays]


@dataclasses.dataclass
class Workload:
    name: str
    group: str
    sizes: dict[str, int]
    make_inputs: InputMaker
    # The first `updates` inputs are overwritten: PyTorch writes them in place, JAX donates them.
    # Both return them first.
    updates: int = 0
    jax: Program | None = None
    torch: Program | None = None
    # Rearranges the inputs as a PyTorch model would hold them, before any timing.
    torch_layout: Program = lambda *inputs: inputs
    # PyTorch draws other numbers than JAX, so its results go unchecked.
    is_random: bool = False

    def inputs(self, seed: int, shrink: int) -> Arrays:
        """Seed 0 gives the listed sizes; any other moves each by up to a third."""
        jitter = random.Random(f"{self.name}/{seed}")
        sizes = {
            name: max(min(size, 4), round(size * (jitter.uniform(0.67, 1.33) if seed else 1) / shrink))
            for name, size in self.sizes.items()
        }
        return self.make_inputs(Inputs(), **sizes)

    def in_jax(self, program: Program) -> Program:
        self.jax = program
        return program

    def in_torch(self, program: Program) -> Program:
        self.torch = program
        return program


WORKLOADS: dict[str, Workload] = {}


def workload(name: str = "", updates: int = 0, **sizes: int) -> Callable[[InputMaker], Workload]:
    """Decorates the maker of a workload's inputs. The name of its module is that of the group."""

    def register(make_inputs: InputMaker) -> Workload:
        group = make_inputs.__module__.rpartition(".")[2]
        work = Workload(name or make_inputs.__name__, group, sizes, make_inputs, updates)
        if WORKLOADS.setdefault(work.name, work) is not work:
            raise ValueError(f"two workloads are named {work.name}")
        return work

    return register
