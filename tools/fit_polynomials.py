#!/usr/bin/env python3
"""Prints the coefficients of lowering/mlir/coefficients.h. Needs NumPy and mpmath.

Each polynomial minimizes the largest relative error on a dense grid, by Lawson's iteration. Its
coefficients are rounded one by one, lowest first, and the rest are fitted again after each.
Fits that need more digits than NumPy has are least squares on Chebyshev nodes, which is nearly as good.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from mpmath import mp, mpf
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


def chebyshev_nodes(low: float, high: float, count: int = 60) -> list[mpf]:
    return [low + (high - low) * mp.sinpi(mpf(2 * i + 1) / (4 * count)) ** 2 for i in range(count)]


def least_squares(rows: list[list[mpf]], target: list[mpf]) -> list[mpf]:
    return list(mp.qr_solve(mp.matrix(rows), mp.matrix(target))[0])


def evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    return sum(c * x**k for k, c in enumerate(coefficients))


def show_precisely(name: str, coefficients: Sequence[mpf], errors: list[mpf], digits: int) -> None:
    numbers = ", ".join(f"{float(c):.{digits}g}" for c in coefficients)
    print(f"{name} = {{{numbers}}};  // Error {float(max(map(abs, errors))):.1e}.")


def of_square(f: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    return lambda square: f(mp.sqrt(square))


def fit_precisely(
    name: str,
    f: Callable[[mpf], mpf],
    low: float,
    high: float,
    degree: int,
    fixed: Sequence[float],
    digits: int = 17,
) -> None:
    """As `fit`, but of the absolute error."""
    nodes, known = chebyshev_nodes(low, high), list(fixed)
    while len(known) <= degree:
        rows = [[x**k for k in range(len(known), degree + 1)] for x in nodes]
        coefficient = least_squares(rows, [f(x) - evaluate(known, x) for x in nodes])[0]
        known.append(float(f"{float(coefficient):.{digits}g}"))
    show_precisely(name, known, [evaluate(known, x) - f(x) for x in nodes], digits)


def fit_erfc(name: str, high: float, degree: int, digits: int) -> None:
    """Fits p = x n / m in erfc(x) = exp(p - x^2) / (1 + 1.75 x), weighting by the previous round's m."""
    nodes = [3 * t / (1 - t) for t in chebyshev_nodes(0, high / (high + 3))]
    exact = [mp.log(mp.erfc(x) * (1 + 1.75 * x)) + x * x for x in nodes]
    m = [mp.binomial(degree, k) / 3**k for k in range(degree + 1)]
    for _ in range(5):
        weights = [1 / evaluate(m, x) for x in nodes]
        rows = [
            [factor * w * x**k for factor in (1, -p) for k in range(1, degree + 1)]
            for x, p, w in zip(nodes, exact, weights, strict=True)
        ]
        solution = least_squares(rows, [p * w for p, w in zip(exact, weights, strict=True)])
        n, m = solution[:degree], [1, *solution[degree:]]
    errors = [x * evaluate(n, x) / evaluate(m, x) - p for x, p in zip(nodes, exact, strict=True)]
    show_precisely(f"{name}N", n, errors, digits)
    show_precisely(f"{name}M", m, errors, digits)


def main() -> None:
    mp.dps = 60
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
    r = grid(1e-4, 1.58)
    fit("kSin", r * r, np.sin(r) / r, 4, [1])
    fit_erf()
    fit_erfc("kErfc", 10.1, 5, digits=9)
    fit_precisely("kErfcExp", mp.exp, -0.36, 0.54, 6, [1], digits=9)

    half_ln2 += 1e-6
    fit_precisely("kExp64", mp.exp, -half_ln2, half_ln2, 11, [1, 1])
    fit_precisely("kCoth64", of_square(lambda r: r * mp.coth(r)), 0, half_ln2**2 / 4, 5, [1])
    fit_precisely("kLog64", of_square(lambda s: 2 * mp.atanh(s / 2) / s), 0, 0.3432**2, 7, [1])
    fit_precisely("kErf64", of_square(lambda x: mp.erf(x) / x - 1), 0, 1, 11, [])
    fit_erfc("kErfc64", 27.3, 11, digits=17)
    fit_precisely("kErfcExp64", mp.exp, -0.36, 0.54, 12, [1, 1])


if __name__ == "__main__":
    main()
