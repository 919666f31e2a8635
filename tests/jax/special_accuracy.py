"""Measures the errors of the library's special functions against mpmath, for docs/stablehlo.md.

It needs NumPy and mpmath. Run it from the project's root; its flags go to `lazuli run`.
"""

import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
COUNT = 2000
uniform = np.random.default_rng(0).uniform


def evaluate(op: str, arguments: list[Floats]) -> Floats:
    tensor = f"tensor<{COUNT}xf{8 * arguments[0].itemsize}>"
    names = [f"%x{i}" for i in range(len(arguments))]
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "program.mlir").write_text(
            f"func.func @main({', '.join(f'{x}: {tensor}' for x in names)}) -> {tensor} {{\n"
            f"  %y = chlo.{op} {', '.join(names)} : {tensor}\n  return %y : {tensor}\n}}"
        )
        paths = [folder / f"{i}.npy" for i in range(len(arguments))]
        for path, argument in zip(paths, arguments, strict=True):
            np.save(path, argument)
        command: list[str | pathlib.Path] = [
            "build/bin/lazuli",
            "run",
            folder / "program.mlir",
            *paths,
            f"--output={folder}",
            *sys.argv[1:],
        ]
        subprocess.run(command, check=True)
        return np.load(folder / "output0.npy")


def report(op: str, label: str, exact: Callable[..., Any], samples: list[Floats], floor: float = 0) -> None:
    """Prints the worst error in ULPs of the result, or of `floor` where the result is smaller."""
    worst = []
    for dtype in (np.float32, np.float64):
        arguments = [sample.astype(dtype) for sample in samples]
        errors = [0.0]
        for found, *point in zip(evaluate(op, arguments), *arguments, strict=True):
            wanted = exact(*map(float, point))
            if np.finfo(dtype).tiny < abs(wanted) < np.finfo(dtype).max:
                errors.append(float(abs(float(found) - wanted)) / np.spacing(dtype(max(abs(wanted), floor))))
        worst.append(f"{np.max(errors):.1f}")
    print(f"| `{op}` | {label} | {' | '.join(worst)} |", flush=True)


def spread(low: float, high: float) -> Floats:
    return np.exp(uniform(np.log(low), np.log(high), COUNT))


def main() -> None:
    mpmath.mp.dps = 60
    orders = np.floor(uniform(1, 9, COUNT))
    report("erf_inv", "(-1, 1)", mpmath.erfinv, [uniform(-1, 1, COUNT)])
    report("erf_inv", "up to 1e-16 from 1", mpmath.erfinv, [1 - spread(1e-16, 0.1)])
    report("digamma", "[1e-6, 1e6]", mpmath.digamma, [spread(1e-6, 1e6)], 1)
    report("digamma", "(-50, 0)", mpmath.digamma, [uniform(-50, 0, COUNT)], 1)
    report("polygamma", "n in [1, 8], x in [1e-3, 1e3]", mpmath.polygamma, [orders, spread(1e-3, 1e3)])
    report(
        "zeta", "s in [1.01, 12], q in [1e-2, 1e2]", mpmath.zeta, [1 + spread(1e-2, 11), spread(1e-2, 1e2)]
    )
    report("bessel_i1e", "[1e-3, 1e4]", lambda x: mpmath.besseli(1, x) * mpmath.exp(-x), [spread(1e-3, 1e4)])


if __name__ == "__main__":
    main()
