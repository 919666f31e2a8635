#!/usr/bin/env python3
"""Prints the coefficients of lowering/mlir/inline_math.cc. Needs NumPy.

Each polynomial minimizes the largest relative error on a dense grid, by Lawson's iteration. Its
coefficients are rounded one by one, lowest first, and the rest are fitted again after each.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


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


def fit_rounded(basis: Floats, target: Floats, fixed: Sequence[float], wide: bool = False) -> Floats:
    known = list(fixed)
    while len(known) < basis.shape[1]:
        rest = target - basis[:, : len(known)] @ np.array(known)
        coefficient = minimax(basis[:, len(known) :], rest)[0]
        known.append(coefficient if wide else float(np.float32(coefficient)))
    return np.array(known)


def powers(x: Floats, degree: int) -> Floats:
    return np.vander(x, degree + 1, increasing=True)


def show(name: str, coefficients: Floats, error: Floats, wide: bool = False) -> None:
    numbers = ", ".join(f"{c:.15g}" if wide else f"{c:.9g}" for c in coefficients)
    print(f"{name} = {{{numbers}}};  // Relative error {np.abs(error).max():.1e}.")


def fit(
    name: str, x: Floats, y: Floats, degree: int, fixed: Sequence[float] = (), wide: bool = False
) -> None:
    """Fits y as a polynomial in x whose lowest coefficients are `fixed`. A wide one is for f64 lanes."""
    basis = powers(x, degree) / y[:, None]
    coefficients = fit_rounded(basis, np.ones_like(y), fixed, wide)
    show(name, coefficients, basis @ coefficients - 1, wide)


def fit_erf() -> None:
    """Fits erf as n / (n + m). The error is linear in n and m, given their sum from the previous round."""
    x = grid(1e-4, 4)
    erf, erfc = np.vectorize(math.erf)(x), np.vectorize(math.erfc)(x)
    m_basis, n_basis = powers(x, 5), powers(x, 6) * (x * x)[:, None]
    total = 1 + x**8 / 100
    for _ in range(8):
        weight = 1 / (total * erf)
        basis = np.hstack([m_basis * erf[:, None], -n_basis * erfc[:, None]]) * weight[:, None]
        coefficients = fit_rounded(basis, x * erfc * weight, [float(np.float32(math.sqrt(math.pi) / 2))])
        m, n = np.split(coefficients, [m_basis.shape[1]])
        numerator = x + n_basis @ n
        total = np.abs(numerator + m_basis @ m)
    error = numerator / total / erf - 1
    show("kErfN", n, error)
    show("kErfM", m, error)


def main() -> None:
    half_ln2 = math.log(2) / 2
    r = grid(-half_ln2, half_ln2)
    fit("kExp", r, np.exp(r), 5, [1])
    r = grid(-0.5, 0.5)
    fit("kExp2", r, np.exp2(r), 5, [1])
    fit("kWideExp2", r, np.exp2(r), 6, [1], wide=True)
    r = grid(1e-4, half_ln2 / 2)
    fit("kCoth", r * r, r / np.tanh(r), 2, [1])
    s = grid(5e-5, (math.sqrt(2) - 1) / (math.sqrt(2) + 1))
    fit("kLog", 4 * s * s, np.arctanh(s) / s, 3, [1])
    fit("kWideLog2", s * s, np.arctanh(s) / s / half_ln2, 4, wide=True)
    x = grid(0, 10.1)
    fit("kWideErfc", (x - 3) / (x + 3), np.exp(x * x) * np.vectorize(math.erfc)(x), 10, wide=True)
    r = grid(1e-4, 1.58)
    fit("kSin", r * r, np.sin(r) / r, 4, [1])
    fit_erf()


if __name__ == "__main__":
    main()
