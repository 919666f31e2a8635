#!/usr/bin/env python3
"""Prints the coefficients of lowering/mlir/inline_math.cc. Needs NumPy.

Each polynomial minimizes the largest weighted error on a dense grid, by Lawson's iteration. Its
coefficients are rounded to f32 one by one, lowest first, and the rest are fitted again after each.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def grid(low: float, high: float) -> Floats:
    return np.linspace(low, high, 2000, dtype=np.float64)


def minimax(basis: Floats, target: Floats) -> Floats:
    emphasis = np.ones(len(target))
    for _ in range(300):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - target) + 1e-30
        emphasis /= emphasis.sum()
    return np.asarray(solution, dtype=np.float64)


def fit(name: str, x: Floats, y: Floats, weight: Floats, degree: int, fixed: Sequence[float] = ()) -> None:
    """Fits y as a polynomial in x whose lowest coefficients are `fixed`."""
    basis = np.vander(x, degree + 1, increasing=True) * weight[:, None]
    known = list(fixed)
    while len(known) <= degree:
        rest = y * weight - basis[:, : len(known)] @ np.array(known)
        known.append(float(np.float32(minimax(basis[:, len(known) :], rest)[0])))
    error = np.abs(basis @ np.array(known) - y * weight).max()
    print(f"{name} = {{{', '.join(f'{c:.9g}' for c in known)}}};  // Weighted error {error:.1e}.")


def main() -> None:
    half_ln2 = math.log(2) / 2
    r = grid(-half_ln2, half_ln2)
    fit("kExp", r, np.exp(r), np.exp(-r), 5, [1])
    r = grid(-0.5, 0.5)
    fit("kExp2", r, np.exp2(r), np.exp2(-r), 5, [1])
    r = grid(1e-4, half_ln2 / 2)
    fit("kCoth", r * r, r / np.tanh(r), np.tanh(r) / r, 2, [1])
    s = grid(1e-4, 2 * (math.sqrt(2) - 1) / (math.sqrt(2) + 1))
    ratio = 2 * np.arctanh(s / 2) / s
    fit("kLog", s * s, ratio, 1 / ratio, 3, [1])
    x = grid(1e-4, 4)
    erf, erfc = np.vectorize(math.erf)(x), np.vectorize(math.erfc)(x)
    argument = np.log1p(2 * erf / erfc) / 2
    # Rounding errors shrink as tanh flattens, which leaves more room for the fit's own error there.
    room = np.where(x < 0.9, 1, 4)
    fit("kErf", x * x, argument / x - 1, x * erfc * (1 + erf) / erf / room, 7)


if __name__ == "__main__":
    main()
