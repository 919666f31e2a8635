"""Times loops/time_loops.cc, built on Lazuli and on libtorch, and compares the results."""

import argparse
import dataclasses
import os
import pathlib
import subprocess
import tempfile

import numpy as np

from install_peers import environment
from measure import TUNED_MALLOC
from table import Table, figure


@dataclasses.dataclass
class Loop:
    warm_us: float
    first_ms: float
    result: np.ndarray


def _build_on_libtorch(torch: pathlib.Path, program: pathlib.Path) -> None:
    source = pathlib.Path(__file__).parent / "loops" / "time_loops.cc"
    includes = [f"-isystem{torch}/include", f"-isystem{torch}/include/torch/csrc/api/include"]
    libraries = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
    flags = ["-std=c++20", "-O3", "-DNDEBUG", "-DWITH_LIBTORCH", *includes]
    subprocess.run([torch / "bin" / "g++", *flags, source, "-o", program, *libraries], check=True)


def _run(program: pathlib.Path, factor: float, tunables: str = "") -> dict[str, Loop]:
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"LAZULI_CACHE_DIR": f"{folder}/cache", "GLIBC_TUNABLES": tunables}
        lines = subprocess.check_output([program, str(factor)], env=env, cwd=folder, text=True).splitlines()
        return {
            name: Loop(float(us), float(ms), np.fromfile(f"{folder}/{name}.f32", np.float32))
            for name, us, ms in map(str.split, lines)
        }


def _agree(got: np.ndarray, expected: np.ndarray) -> bool:
    """Looser than for one call, since rounding errors grow over 200 steps."""
    return got.shape == expected.shape and np.allclose(got, expected, 1e-3, 1e-4 * abs(expected).max())


def host_loops_table(options: argparse.Namespace) -> Table:
    on_lazuli, on_libtorch = options.build / "bin" / "loops_benchmark", options.folder / "libtorch_loops"
    _build_on_libtorch(environment("torch", options.peers_folder), on_libtorch)
    factor = options.loop_factor
    rounds = [
        (_run(on_libtorch, factor, TUNED_MALLOC if number % 2 else ""), _run(on_lazuli, factor))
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
