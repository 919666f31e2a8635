"""Times code for symbolic sizes beside code that was compiled for the very sizes of the inputs."""

import argparse

from measure import Figures, keep_best, time_lazuli, time_peer
from table import Table, figure
from workloads.symbolic import SYMBOLIC_CASES


def symbolic_table(options: argparse.Namespace) -> Table:
    # Only for the programs, inputs and expected outputs that it leaves.
    time_peer("xla", list(dict.fromkeys(case.workload for case in SYMBOLIC_CASES)), False, options, seconds=0)
    header = ["Workload", "Symbolic sizes", "Static, µs", "Symbolic, µs", "Speed kept"]
    table, ratios = Table("symbolic", header, labels=2), []
    for case in SYMBOLIC_CASES:
        programs = {"static": "program.mlir", "symbolic": case.file_name}
        best: dict[str, Figures] = {}
        for _ in range(options.rounds):
            folder = options.folder / case.workload
            keep_best(best, {kind: time_lazuli(folder / name, options) for kind, name in programs.items()})
        if errors := [f"{case.workload}: {kind}: {f['error']}" for kind, f in best.items() if "error" in f]:
            table.failures += errors
            continue
        static, symbolic = best["static"]["us"], best["symbolic"]["us"]
        ratios.append(static / symbolic)
        times = [figure(static), figure(symbolic), f"{ratios[-1]:.2f}"]
        table.rows.append([f"`{case.workload}`", case.open_sizes, *times])
    table.add_totals("Speed kept", ratios)
    return table
