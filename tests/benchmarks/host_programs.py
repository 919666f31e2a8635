"""Builds and runs the C++ benchmarks that have one source for Lazuli and for libtorch."""

import argparse
import os
import pathlib
import subprocess

from install_peers import environment
from measure import TUNED_MALLOC


def build_on_libtorch(name: str, options: argparse.Namespace) -> pathlib.Path:
    torch = environment("torch", options.peers_folder)
    source = pathlib.Path(__file__).parent / "host" / f"time_{name}.cc"
    program: pathlib.Path = options.folder / f"libtorch_{name}"
    includes = [f"-isystem{torch}/include", f"-isystem{torch}/include/torch/csrc/api/include"]
    libraries = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
    flags = ["-std=c++20", "-O2", "-DNDEBUG", "-DWITH_LIBTORCH", *includes]
    subprocess.run([torch / "bin" / "g++", *flags, source, "-o", program, *libraries], check=True)
    return program


def output_lines(command: list[str | pathlib.Path], folder: str, tuned: bool = False) -> list[str]:
    """Runs it in `folder`, which also holds the disk cache."""
    env = os.environ | {
        "LAZULI_CACHE_DIR": f"{folder}/cache",
        "GLIBC_TUNABLES": TUNED_MALLOC if tuned else "",
    }
    return subprocess.check_output(command, env=env, cwd=folder, text=True).splitlines()
