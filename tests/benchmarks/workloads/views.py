"""Slices, strides, expands and writes through them."""

import numpy as np

from arrays import Inputs
from frameworks import F, jax, jnp, lax, torch
from workload import Array, Arrays, Outputs, workload


@workload(updates=1, h=1024, w=1024)
def jacobi(r: Inputs, h: int, w: int) -> Arrays:
    return [r.normal(h, w)]


@jacobi.in_jax
def _(u: Array) -> Outputs:
    for _ in range(8):
        u = u.at[1:-1, 1:-1].set(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))
    return (u,)


@jacobi.in_torch
def _(u: Array) -> Outputs:
    for _ in range(8):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return (u,)


@workload(updates=3, h=768, w=768)
def fdtd(r: Inputs, h: int, w: int) -> Arrays:
    return [r.normal(h, w), r.normal(h, w), r.normal(h, w)]


@fdtd.in_jax
def _(ex: Array, ey: Array, hz: Array) -> Outputs:
    for _ in range(4):
        ey = ey.at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        hz = hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl)
    return ex, ey, hz


@fdtd.in_torch
def _(ex: Array, ey: Array, hz: Array) -> Outputs:
    for _ in range(4):
        ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return ex, ey, hz


@workload(updates=2, heads=12, length=1024)
def kv_cache_step(r: Inputs, heads: int, length: int) -> Arrays:
    caches = [r.normal(heads, length, 64), r.normal(heads, length, 64)]
    return [*caches, *(r.normal(heads, 1, 64) for _ in range(3)), np.int32([length - 2])]


@kv_cache_step.in_jax
def _(keys: Array, values: Array, q: Array, k: Array, v: Array, position: Array) -> Outputs:
    keys = lax.dynamic_update_slice_in_dim(keys, k, position[0], 1)
    values = lax.dynamic_update_slice_in_dim(values, v, position[0], 1)
    scores = q @ keys.swapaxes(1, 2) / 8
    scores = jnp.where(jnp.arange(keys.shape[1]) <= position, scores, -jnp.inf)
    return keys, values, jax.nn.softmax(scores) @ values


@kv_cache_step.in_torch
def _(keys: Array, values: Array, q: Array, k: Array, v: Array, position: Array) -> Outputs:
    keys.index_copy_(1, position, k)
    values.index_copy_(1, position, v)
    mask = (torch.arange(keys.shape[1]) <= position)[None]
    return keys, values, F.scaled_dot_product_attention(q[None], keys[None], values[None], mask)[0]


@workload(length=1024, heads=16)
def rotary(r: Inputs, length: int, heads: int) -> Arrays:
    return [r.normal(length, heads, 64), r.normal(length, 1, 32), r.normal(length, 1, 32)]


@rotary.in_jax
def _(x: Array, cos: Array, sin: Array) -> Outputs:
    a, b = x[..., 0::2], x[..., 1::2]
    return (jnp.stack([a * cos - b * sin, a * sin + b * cos], -1).reshape(x.shape).swapaxes(0, 1),)


@rotary.in_torch
def _(x: Array, cos: Array, sin: Array) -> Outputs:
    a, b = x[..., 0::2], x[..., 1::2]
    rotated = torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(-2)
    return (rotated.transpose(0, 1).contiguous(),)


@workload(n=500_000)
def rolling_std(r: Inputs, n: int) -> Arrays:
    return [r.normal(n)]


@rolling_std.in_jax
def _(x: Array) -> Outputs:
    count = x.shape[0] - 19
    windows = [x[i : i + count] for i in range(20)]
    mean = sum(windows) / 20
    return (jnp.sqrt(sum((w - mean) ** 2 for w in windows) / 20),)


@rolling_std.in_torch
def _(x: Array) -> Outputs:
    windows = x.as_strided((x.shape[0] - 19, 20), (1, 1))
    return (((windows - windows.mean(1, keepdim=True)) ** 2).mean(1).sqrt(),)


@workload(batch=8, side=224)
def image_to_planes(r: Inputs, batch: int, side: int) -> Arrays:
    pixels = r.index(256, batch, side, side, 3).astype(np.uint8)
    return [pixels, r.uniform(0.4, 0.5, 3), r.uniform(0.2, 0.3, 3)]


@image_to_planes.in_jax
def _(x: Array, mean: Array, std: Array) -> Outputs:
    return (((x.astype("float32") / 255 - mean) / std).transpose(0, 3, 1, 2),)


@image_to_planes.in_torch
def _(x: Array, mean: Array, std: Array) -> Outputs:
    return (((x.float() / 255 - mean) / std).permute(0, 3, 1, 2).contiguous(),)


@workload(n=1500)
def symmetrize(r: Inputs, n: int) -> Arrays:
    return [r.normal(n, n)]


@symmetrize.in_jax
@symmetrize.in_torch
def _(x: Array) -> Outputs:
    return (0.5 * (x + x.T),)


@workload(points=20_000, centers=64)
def nearest_center(r: Inputs, points: int, centers: int) -> Arrays:
    return [r.normal(points, 6), r.normal(centers, 6)]


@nearest_center.in_jax
@nearest_center.in_torch
def _(x: Array, c: Array) -> Outputs:
    return (((x[:, None] - c[None]) ** 2).sum(-1).argmin(1),)
