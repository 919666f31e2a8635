"""Times host/time_loops.cc, built on Lazuli and on libtorch, and compares the results."""

import argparse
import dataclasses
import pathlib
import tempfile

import numpy as np

from host_programs import build_on_libtorch, output_lines
from table import Table, figure


@dataclasses.dataclass
class Loop:
    warm_us: float
    first_ms: float
    result: np.ndarray


def _run(program: pathlib.Path, factor: float, tuned: bool = False) -> dict[str, Loop]:
    with tempfile.TemporaryDirectory() as folder:
        lines = output_lines([program, str(factor)], folder, tuned)
        return {
            name: Loop(float(us), float(ms), np.fromfile(f"{folder}/{name}.f32", np.float32))
            for name, us, ms in map(str.split, lines)
        }


def _agree(got: np.ndarray, expected: np.ndarray) -> bool:
    """Looser than for one call, since rounding errors grow over 200 steps."""
    return got.shape == expected.shape and np.allclose(got, expected, 1e-3, 1e-4 * abs(expected).max())


def host_loops_table(options: argparse.Namespace) -> Table:
    on_lazuli, on_libtorch = options.build / "bin" / "loops_benchmark", build_on_libtorch("loops", options)
    factor = options.loop_factor
    rounds = [
        (_run(on_libtorch, factor, tuned=number % 2 == 1), _run(on_lazuli, factor))
        for number in range(options.rounds)
    ]
    warm = ["libtorch, µs a step", "Lazuli, µs a step", "Faster"]
    table = Table("loops", ["Loop", *warm, "libtorch, first 200 steps, ms", "Lazuli, first 200 steps, ms"])
    ratios = []
    for name in rounds[0][0]:
        theirs, ours = (
            min((r[side][name] for r in rounds), key=lambda loop: loop.warm_us) for side in (0, 1)
        )
        if not all(_agree(r[1][name].result, theirs.result) for r in rounds):
            table.failures.append(f"{name}: the result differs from libtorch's")
        ratios.append(theirs.warm_us / ours.warm_us)
        steps = [figure(theirs.warm_us), figure(ours.warm_us), f"{ratios[-1]:.2f}"]
        table.rows.append([f"`{name}`", *steps, figure(theirs.first_ms), figure(ours.first_ms)])
    table.add_totals("Faster", ratios)
    return table
