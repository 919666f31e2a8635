"""Times one peer on some workloads, in a process of its own, and prints a JSON line for each.

The `xla` peer also writes each workload's StableHLO programs, inputs and expected outputs.
"""

import argparse
import json
import pathlib
import statistics
import time
from collections.abc import Callable

import numpy as np

from arrays import BF16, check_outputs, numbered_files
from frameworks import jax, jnp, torch
from workload import WORKLOADS, Array, Arrays, Outputs, Program, Workload
from workloads.symbolic import SYMBOLIC_CASES, SymbolicCase


def median_microseconds(call: Callable[[], object], seconds: float) -> float:
    def sample(duration: float) -> list[int]:
        samples: list[int] = []
        end = time.perf_counter() + duration
        while len(samples) < 3 or time.perf_counter() < end:
            start = time.perf_counter_ns()
            call()
            samples.append(time.perf_counter_ns() - start)
        return samples

    sample(seconds / 4)
    return statistics.median(sample(seconds)) / 1e3


def export_symbolic(jitted: Program, args: list[Array], case: SymbolicCase) -> str:
    shapes = case.shapes + ["..."] * (len(args) - len(case.shapes))
    specs = jax.export.symbolic_args_specs(args, shapes, constraints=case.constraints)
    return jax.export.export(jitted)(*specs).mlir_module()


def time_xla(work: Workload, inputs: Arrays, folder: pathlib.Path, seconds: float) -> dict[str, float]:
    jax.config.update("jax_enable_x64", any(array.itemsize == 8 for array in inputs))
    jax.jit(lambda x: x + 1)(1.0)  # Start-up is not compile time.
    args = [jnp.array(array.view(jnp.bfloat16) if array.dtype == BF16 else array) for array in inputs]
    jitted = jax.jit(work.jax, donate_argnums=range(work.updates), keep_unused=True)
    lowered = jitted.lower(*args)
    start = time.perf_counter()
    compiled = lowered.compile()
    compile_ms = (time.perf_counter() - start) * 1e3

    def call() -> Outputs:
        outputs = compiled(*args)
        outputs[-1].block_until_ready()
        args[: work.updates] = outputs[: work.updates]
        return outputs

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.mlir").write_text(lowered.as_text())
    for case in SYMBOLIC_CASES:
        if case.workload == work.name:
            (folder / case.file_name).write_text(export_symbolic(jitted, args, case))
    for stem, arrays in (("input", inputs), ("expected", call())):
        for stale in numbered_files(folder, stem):
            stale.unlink()
        for i, array in enumerate(arrays):
            np.save(folder / f"{stem}{i}.npy", np.array(array))
    scratch = compiled.memory_analysis().temp_size_in_bytes
    return {"us": median_microseconds(call, seconds), "compile_ms": compile_ms, "scratch_bytes": scratch}


def to_torch(array: np.ndarray) -> Array:
    if array.dtype == BF16:
        return torch.tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(array, dtype=torch.int64 if array.dtype == np.int32 else None)


def from_torch(tensor: Array) -> np.ndarray:
    return tensor.view(torch.int16).numpy().view(BF16) if tensor.dtype == torch.bfloat16 else tensor.numpy()


def time_torch(work: Workload, folder: pathlib.Path, seconds: float, compiled: bool) -> dict[str, float]:
    args = work.torch_layout(*(to_torch(np.load(path)) for path in numbered_files(folder, "input")))
    program = work.torch
    if compiled:
        from torch._inductor.cpu_vec_isa import valid_vec_isa_list

        if not valid_vec_isa_list():
            raise RuntimeError("Inductor would emit scalar code: its C++ compiler failed the vector probe")
        torch.compiler.reset()
        program = torch.compile(program, dynamic=False)
    if not work.is_random:
        check_outputs([from_torch(output) for output in program(*args)], folder)
    return {"us": median_microseconds(lambda: program(*args), seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["xla", "inductor", "eager"])
    parser.add_argument("names", nargs="+")
    parser.add_argument("--folder", type=pathlib.Path, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--shrink", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    options = parser.parse_args()
    for name in options.names:
        work, folder = WORKLOADS[name], options.folder / name
        try:
            if options.peer == "xla":
                figures = time_xla(work, work.inputs(options.seed, options.shrink), folder, options.seconds)
            elif work.torch:
                figures = time_torch(work, folder, options.seconds, compiled=options.peer == "inductor")
            else:
                continue
        except Exception as error:  # A peer that cannot run one workload still times the others.
            figures = {"error": f"{type(error).__name__}: {str(error)[:200]}"}
        print(json.dumps({"name": name} | figures), flush=True)


if __name__ == "__main__":
    main()
