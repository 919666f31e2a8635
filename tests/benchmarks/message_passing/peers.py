"""The peers' programs, and their timing. Usage: python -m message_passing.peers PEER REDUCE SECONDS"""

import ctypes
import pathlib
import sys
from collections.abc import Callable

import numpy as np

from arrays import numbered_files
from frameworks import jax, jnp, torch
from peer import median_microseconds, to_torch
from workload import Array, Arrays, Outputs


def in_jax(reduce: str, inputs: Arrays) -> Callable[[], Outputs]:
    @jax.jit
    def step(x: Array, y: Array, src: Array, dst: Array, gradient: Array) -> Outputs:
        def layer(x: Array, y: Array) -> Array:
            messages, nodes = x[src] * y, x.shape[0]
            if reduce == "max":
                peaks = jax.ops.segment_max(messages, dst, nodes)
                return jnp.where(jnp.isneginf(peaks), 0, peaks)
            sums = jax.ops.segment_sum(messages, dst, nodes)
            return sums if reduce == "sum" else sums / jnp.bincount(dst, length=nodes).clip(1)[:, None]

        result, pull_back = jax.vjp(layer, x, y)
        return (result, *pull_back(gradient))

    arguments = [jnp.array(array) for array in inputs]
    return lambda: jax.block_until_ready(step(*arguments))


def in_torch(reduce: str, inputs: Arrays, compiled: bool) -> Callable[[], Outputs]:
    def layer(x: Array, y: Array, src: Array, dst: Array) -> Array:
        messages = x.index_select(0, src) * y
        rows = dst[:, None].expand_as(messages)
        if reduce == "max":
            return torch.zeros_like(x).scatter_reduce_(0, rows, messages, "amax", include_self=False)
        sums = torch.zeros_like(x).scatter_add_(0, rows, messages)
        if reduce == "sum":
            return sums
        counts = x.new_zeros(x.shape[0]).scatter_add_(0, dst, x.new_ones(dst.shape[0]))
        return sums / counts.clamp(min=1)[:, None]

    program = torch.compile(layer, dynamic=False) if compiled else layer
    x, y, src, dst, gradient = map(to_torch, inputs)

    def step() -> Outputs:
        result = program(x.requires_grad_(), y.requires_grad_(), src, dst)
        return (result.detach(), *torch.autograd.grad(result, (x, y), gradient))

    return step


def peak_resident_bytes() -> int:
    words = pathlib.Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) * 1024


def main(peer: str, reduce: str, seconds: str) -> None:
    inputs = [np.load(path) for path in numbered_files(pathlib.Path(), "input")]
    step = in_jax(reduce, inputs) if peer == "xla" else in_torch(reduce, inputs, compiled=peer == "inductor")
    microseconds = median_microseconds(step, float(seconds))

    ctypes.CDLL(None).malloc_trim(0)  # A call would reuse free memory that is resident, unseen.
    pathlib.Path("/proc/self/clear_refs").write_text("5")  # Lowers the peak to the present size.
    before = peak_resident_bytes()
    results = step()
    print(microseconds, peak_resident_bytes() - before - sum(result.nbytes for result in results))
    for i, result in enumerate(results):
        np.save(f"output{i}.npy", np.asarray(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
