"""Making, finding and comparing the arrays that workloads take and give."""

import itertools
import pathlib

import numpy as np

# NumPy has no such type, and stores its two bytes as opaque.
BF16 = np.dtype("V2")

# By element size: the error allowed relative to an element, and relative to the largest of the array.
TOLERANCES = {2: (2e-2, 1e-2), 4: (1e-4, 1e-5), 8: (1e-10, 1e-11)}


class Inputs:
    """Seeded makers of input arrays."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)

    def normal(self, *shape: int, scale: float = 1.0) -> np.ndarray:
        return self._rng.standard_normal(shape, dtype=np.float32) * np.float32(scale)

    def weight(self, *shape: int) -> np.ndarray:
        return self.normal(*shape, scale=shape[-2] ** -0.5)

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return self._rng.uniform(low, high, shape).astype(np.float32)

    def index(self, bound: int, *shape: int) -> np.ndarray:
        return self._rng.integers(0, bound, shape, dtype=np.int32)


def convert(array: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """`astype` for an f32 array, which can also truncate to BF16."""
    if dtype == BF16:
        return (array.view(np.uint32) >> 16).astype(np.uint16).view(BF16)
    return array.astype(dtype)


def numbered_files(folder: pathlib.Path, stem: str) -> list[pathlib.Path]:
    paths = (folder / f"{stem}{i}.npy" for i in itertools.count())
    return list(itertools.takewhile(pathlib.Path.exists, paths))


def _numeric(array: np.ndarray) -> np.ndarray:
    if array.dtype == BF16:
        return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return array


def agrees(got: np.ndarray, expected: np.ndarray) -> bool:
    if got.shape != expected.shape:
        return False
    if expected.dtype.kind in "biu":
        return bool((got != expected).sum() <= 1)  # An argmin may flip on a rounding tie.
    of_element, of_largest = TOLERANCES[expected.itemsize]
    got, expected = _numeric(got), _numeric(expected)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return bool(np.allclose(got, expected, rtol=of_element, atol=of_largest * largest, equal_nan=True))


def check_outputs(outputs: list[np.ndarray], folder: pathlib.Path) -> None:
    """Raises ValueError unless the outputs are those that XLA left in the folder."""
    for i, (got, path) in enumerate(zip(outputs, numbered_files(folder, "expected"), strict=True)):
        if not agrees(got, np.load(path)):
            raise ValueError(f"output {i} differs from XLA's")
