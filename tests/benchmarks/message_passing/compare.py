"""Makes the inputs, runs each system, and compares the results."""

import argparse
import dataclasses
import os
import pathlib
import subprocess
import tempfile

import numpy as np

from arrays import Inputs, agrees, numbered_files
from install_peers import environment
from measure import PEERS, TUNED_MALLOC
from table import Table, figure

NODES, EDGES, FEATURES = 100_000, 2_000_000, 64
# The reduction, and how many weights each edge has.
CASES = [("sum", 1), ("mean", 1), ("max", 1), ("sum", FEATURES)]
TITLES = {"xla": "XLA", "inductor": "Inductor", "eager": "PyTorch", "lazuli": "Lazuli"}


@dataclasses.dataclass
class Cost:
    milliseconds: float
    megabytes: float


def _write_inputs(folder: pathlib.Path, weights: int, shrink: int) -> None:
    make, nodes, edges = Inputs(), NODES // shrink, EDGES // shrink
    x, gradient = make.normal(nodes, FEATURES), make.normal(nodes, FEATURES)
    arrays = [x, make.normal(edges, weights), make.index(nodes, edges), make.index(nodes, edges), gradient]
    for i, array in enumerate(arrays):
        np.save(folder / f"input{i}.npy", array)


def _measure(system: str, reduce: str, folder: pathlib.Path, options: argparse.Namespace) -> Cost:
    env = dict(os.environ)
    command = [options.build / "bin" / "message_passing_benchmark"]
    if system in PEERS:
        programs = environment(PEERS[system], options.peers_folder) / "bin"
        env |= {"PATH": f"{programs}:{env['PATH']}", "PYTHONPATH": str(pathlib.Path(__file__).parents[1])}
        command = [programs / "python", "-m", "message_passing.peers", system]

    rounds = []
    for number in range(options.rounds):
        env["GLIBC_TUNABLES"] = TUNED_MALLOC if number % 2 and system in PEERS else ""
        printed = subprocess.check_output([*command, reduce, str(options.seconds)], env=env, cwd=folder)
        rounds.append([float(word) for word in printed.split()])
    # The tuned heap never shrinks, so it cannot show what one call needs.
    return Cost(min(microseconds for microseconds, _ in rounds) / 1e3, max(rounds[0][1], 0) / 1e6)


def message_passing_table(options: argparse.Namespace) -> Table:
    systems = [system for system in TITLES if system not in options.without]
    times, sizes = ([f"{TITLES[system]}, {unit}" for system in systems] for unit in ("ms", "MB"))
    table = Table("message_passing", ["Reduction", "Weights of an edge", *times, "Faster", *sizes])
    for reduce, weights in CASES:
        costs: list[Cost] = []
        expected: list[np.ndarray] = []
        with tempfile.TemporaryDirectory(dir=options.folder) as name:
            folder = pathlib.Path(name)
            _write_inputs(folder, weights, options.shrink)
            for system in systems:
                costs.append(_measure(system, reduce, folder, options))
                outputs = [np.load(path) for path in numbered_files(folder, "output")]
                expected = expected or outputs
                if not all(map(agrees, outputs, expected)):
                    table.failures.append(f"{reduce}: the results of {TITLES[system]} differ from XLA's")
        speedup = min(cost.milliseconds for cost in costs[:-1]) / costs[-1].milliseconds
        row = [f"`{reduce}`", str(weights), *(figure(cost.milliseconds) for cost in costs), f"{speedup:.2f}"]
        table.rows.append(row + [f"{cost.megabytes:,.0f}" for cost in costs])
    return table
