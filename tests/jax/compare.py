"""Exports programs from JAX by both routes, runs them with `lazuli run`, and compares with JAX's results.

It needs JAX, so it is no part of the ordinary tests. From the project's root: python tests/jax/compare.py
"""

import argparse
import importlib
import pathlib
import shutil
import subprocess
import sys
import tempfile
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from program import PROGRAMS, Program, Tree

TOLERANCES = {"bfloat16": 2e-2, "float16": 4e-3, "float32": 1e-4, "float64": 1e-11}


def plain_arrays(tree: Tree) -> list[NDArray[Any]]:
    """The leaves as a program's text sees them: a random key is its words."""
    leaves = jax.tree.leaves(tree)
    return [
        np.array(jax.random.key_data(x) if jnp.issubdtype(x.dtype, jax.dtypes.prng_key) else x)
        for x in leaves
    ]


def texts(program: Program) -> dict[str, str]:
    jitted = jax.jit(program.function, donate_argnums=program.donated, keep_unused=True)
    if program.symbolic is not None:
        specs = jax.export.symbolic_args_specs(tuple(program.arguments), tuple(program.symbolic))
        return {"symbolic": jax.export.export(jitted)(*specs).mlir_module()}
    lowered = jitted.lower(*program.arguments)
    return {
        "lower": lowered.as_text(),
        "generic": lowered.compiler_ir().operation.get_asm(
            print_generic_op_form=True, enable_debug_info=True
        ),
        "export": jax.export.export(jitted)(*program.arguments).mlir_module(),
    }


def difference(found: NDArray[Any], expected: NDArray[Any]) -> str | None:
    if found.dtype.kind == "V":
        found = found.view(jnp.bfloat16)
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"{found.dtype}{list(found.shape)} instead of {expected.dtype}{list(expected.shape)}"
    right = np.asarray(found == expected)
    if tolerance := TOLERANCES.get(expected.dtype.name):
        found, expected = found.astype(np.float64), expected.astype(np.float64)
        finite = np.abs(expected[np.isfinite(expected)])
        typical = finite.mean() if finite.size else 0
        right = np.asarray(
            np.isclose(found, expected, rtol=tolerance, atol=tolerance * typical, equal_nan=True)
        )
    return None if right.all() else f"{found[~right][0]} instead of {expected[~right][0]}"


def failure(
    text: str,
    inputs: list[NDArray[Any]],
    expected: list[NDArray[Any]],
    folder: pathlib.Path,
    lazuli: list[str],
) -> str | None:
    """Returns what went wrong, leaving the files in the folder, or None."""
    folder.mkdir()
    (folder / "program.mlir").write_text(text)
    paths = [folder / f"input{i}.npy" for i in range(len(inputs))]
    for path, array in zip(paths, inputs, strict=True):
        np.save(path, array)
    command = [*lazuli, str(folder / "program.mlir"), *map(str, paths), f"--output={folder}"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        return f"exit status {run.returncode}: {run.stderr.strip()[:500]}"
    for i, array in enumerate(expected):
        if found := difference(np.load(folder / f"output{i}.npy"), array):
            return f"output {i}: {found}"
    shutil.rmtree(folder)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the programs to run (default: all)")
    parser.add_argument("--lazuli", default="build/bin/lazuli")
    parser.add_argument("--interpret", action="store_true", help="use the reference interpreter")
    options = parser.parse_args()
    for module in ("models", "operations", "symbolic"):
        importlib.import_module(module)
    lazuli = [options.lazuli, "run", *(["--interpret"] if options.interpret else [])]
    root = pathlib.Path(tempfile.mkdtemp(prefix="lazuli-jax-"))
    outcomes = []
    for name in options.names or PROGRAMS:
        program = PROGRAMS[name]
        with jax.enable_x64(program.x64):
            inputs = plain_arrays(program.arguments)
            expected = plain_arrays(jax.jit(program.function)(*program.arguments))
            for route, text in texts(program).items():
                folder = root / f"{name}-{route}"
                outcomes.append(failure(text, inputs, expected, folder, lazuli))
                if outcomes[-1]:
                    print(f"{folder}: {outcomes[-1]}", flush=True)
    passed = outcomes.count(None)
    print(f"{passed} passed, {len(outcomes) - passed} failed")
    if passed < len(outcomes):
        return 1
    root.rmdir()
    return 0


if __name__ == "__main__":
    sys.exit(main())
