"""Times Lazuli and its peers on workloads, and checks every result against XLA's."""

import argparse
import json
import os
import pathlib
import subprocess
import sys
import tempfile

import numpy as np

from arrays import check_outputs, numbered_files
from install_peers import environment

Figures = dict[str, float | str]  # "us" and the like, or else "error"
Results = dict[str, dict[str, Figures]]  # by system, then by workload

# The environment that each peer runs in.
PEERS = {"xla": "jax", "inductor": "torch", "eager": "torch"}

# Every other round gives the peers huge pages and a heap that never shrinks. Each keeps its best round.
TUNED_MALLOC = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("hugetlb=1", "mmap_max=0", f"trim_threshold={2**34}", "arena_max=1")
)


def time_peer(
    peer: str, names: list[str], tuned: bool, options: argparse.Namespace, seconds: float
) -> dict[str, Figures]:
    programs = environment(PEERS[peer], options.peers_folder) / "bin"
    env = os.environ | {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "GLIBC_TUNABLES": TUNED_MALLOC if tuned else "",
    }
    flags = [f"--{name}={getattr(options, name)}" for name in ("folder", "seed", "shrink")]
    flags.append(f"--seconds={seconds}")
    command = [programs / "python", pathlib.Path(__file__).with_name("peer.py"), peer, *names, *flags]
    lines = subprocess.check_output(command, env=env, text=True).splitlines()
    return {row.pop("name"): row for row in map(json.loads, lines)}


def time_lazuli(program: pathlib.Path, options: argparse.Namespace) -> Figures:
    """The inputs and expected outputs lie beside the program."""
    inputs = numbered_files(program.parent, "input")
    with tempfile.TemporaryDirectory() as scratch:

        def lazuli(verb: str, *flags: str) -> str:
            env = os.environ | {"LAZULI_CACHE_DIR": f"{scratch}/{verb}"}  # It is empty, so compiles are cold.
            command = [options.build / "bin" / "lazuli", verb, program, *inputs, *flags]
            return subprocess.check_output(command, env=env, text=True, stderr=subprocess.PIPE, timeout=120)

        try:
            lazuli("run", f"--output={scratch}")
            outputs = numbered_files(pathlib.Path(scratch), "output")
            check_outputs([np.load(path) for path in outputs], program.parent)
            report = json.loads(lazuli("bench", f"--seconds={options.seconds}", "--json"))
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            return {"error": str(getattr(error, "stderr", None) or error).strip()[:200]}
    return {"us": report["median_us"]} | {key: report[key] for key in ("compile_ms", "scratch_bytes")}


def keep_best(best: dict[str, Figures], new: dict[str, Figures]) -> None:
    """A failure in any round stays."""
    for name, figures in new.items():
        old = best.setdefault(name, figures)
        if "error" in figures:
            best[name] = figures
        elif "error" not in old:
            best[name] = {key: min(old[key], value) for key, value in figures.items()}


def measure(names: list[str], options: argparse.Namespace) -> Results:
    saved = options.folder / "peers.json"
    earlier: Results = json.loads(saved.read_text()) if saved.exists() else {peer: {} for peer in PEERS}
    stale = [name for name in names if not (options.reuse_peers and "us" in earlier["xla"].get(name, {}))]
    results: Results = {peer: {n: f for n, f in earlier[peer].items() if n not in stale} for peer in PEERS}
    ours: dict[str, Figures] = {}
    peers = [peer for peer in PEERS if stale and peer not in options.without]
    for round_number in range(options.rounds):
        for peer in peers:
            print(f"round {round_number + 1}: {peer}", file=sys.stderr)
            keep_best(results[peer], time_peer(peer, stale, round_number % 2 == 1, options, options.seconds))
        print(f"round {round_number + 1}: lazuli", file=sys.stderr)
        keep_best(
            ours, {name: time_lazuli(options.folder / name / "program.mlir", options) for name in names}
        )
    saved.write_text(json.dumps(results))
    return results | {"lazuli": ours}
