"""Measures how the time and memory of compiling grow with the length of a graph."""

import argparse
import os
import pathlib
import subprocess
import tempfile
import time

from table import Table, figure

SHORT, LONG = 1000, 10_000
# What a graph of this many nodes costs is the process's start-up.
EMPTY = 10


def _cost(command: list[str | pathlib.Path], **variables: str) -> tuple[float, float]:
    """The milliseconds and the peak megabytes of a process that starts with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=os.environ | variables | {"LAZULI_CACHE_DIR": cache}, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        return (time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1e3


def _cost_by_route(programs: pathlib.Path, form: str, nodes: int) -> dict[str, tuple[float, float]]:
    command = [programs / "long_graphs_benchmark", form, str(nodes)]
    with tempfile.TemporaryDirectory() as dumps:
        costs = {
            "Tensor API": _cost([*command, "eager"]),
            "`compile()`": _cost([*command, "compiled"], LAZULI_DUMP_IR="graph", LAZULI_DUMP_DIR=dumps),
        }
        graph = max(pathlib.Path(dumps).iterdir())
        return costs | {
            "Command line": _cost(
                [programs / "lazuli", "compile", graph, "--emit=object", "-o", f"{dumps}/graph.o"]
            )
        }


def long_graphs_table(options: argparse.Namespace) -> Table:
    programs = options.build / "bin"
    columns = [f"{nodes:,} nodes, {unit}" for unit in ("ms", "MB") for nodes in (SHORT, LONG)]
    table = Table("long_graphs", ["Graph", "Through", *columns], labels=2)
    for form in subprocess.check_output([programs / "long_graphs_benchmark"], text=True).split():
        empty, short, long = (_cost_by_route(programs, form, nodes) for nodes in (EMPTY, SHORT, LONG))
        for route, start_up in empty.items():
            added = [
                max(costs[route][unit] - start_up[unit], 0) for unit in (0, 1) for costs in (short, long)
            ]
            table.rows.append([f"`{form}`", route, *map(figure, added)])
    return table
