"""Stencils, padding, backward passes, short rows, sorting, other types."""

import numpy as np

from arrays import BF16, Inputs, convert
from frameworks import F, jax, jnp, lax, torch
from layers import jax_layer_norm
from workload import Array, Arrays, Outputs, workload


@workload(side=96)
def acoustic_wave_3d(r: Inputs, side: int) -> Arrays:
    return [r.normal(side, side, side), r.normal(side, side, side), r.uniform(0.05, 0.1, side, side, side)]


def _wave_step(padded: Array, previous: Array, speed: Array) -> Outputs:
    """A fourth-order Laplacian, of a field that is padded by 2."""
    depth, height, width = previous.shape

    def shifted(i: int, j: int, k: int) -> Array:
        return padded[2 + i : 2 + i + depth, 2 + j : 2 + j + height, 2 + k : 2 + k + width]

    laplacian = -7.5 * shifted(0, 0, 0)
    for step, weight in ((-2, -1 / 12), (-1, 4 / 3), (1, 4 / 3), (2, -1 / 12)):
        laplacian = laplacian + weight * (shifted(step, 0, 0) + shifted(0, step, 0) + shifted(0, 0, step))
    return (2 * shifted(0, 0, 0) - previous + speed * laplacian,)


@acoustic_wave_3d.in_jax
def _(u: Array, previous: Array, speed: Array) -> Outputs:
    return _wave_step(jnp.pad(u, 2), previous, speed)


@acoustic_wave_3d.in_torch
def _(u: Array, previous: Array, speed: Array) -> Outputs:
    return _wave_step(F.pad(u, (2,) * 6), previous, speed)


@workload(height=480, width=640)
def sobel_reflected(r: Inputs, height: int, width: int) -> Arrays:
    return [r.uniform(0, 1, 3, height, width)]


def _squared_gradient(padded: Array) -> Array:
    across, down = padded[:, :, 2:] - padded[:, :, :-2], padded[:, 2:] - padded[:, :-2]
    gx = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    gy = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    return gx * gx + gy * gy


@sobel_reflected.in_jax
def _(image: Array) -> Outputs:
    return (jnp.sqrt(_squared_gradient(jnp.pad(image, ((0, 0), (1, 1), (1, 1)), "reflect"))),)


@sobel_reflected.in_torch
def _(image: Array) -> Outputs:
    return (_squared_gradient(F.pad(image, (1, 1, 1, 1), "reflect")).sqrt(),)


@workload(height=200, width=400)
def lattice_boltzmann(r: Inputs, height: int, width: int) -> Arrays:
    return [r.uniform(0.05, 0.15, 9, height, width)]


LATTICE = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)]


def _collide(f: Array) -> list[Array]:
    density = f.sum(0)
    uy, ux = (sum(c[axis] * f[q] for q, c in enumerate(LATTICE) if c[axis]) / density for axis in (0, 1))
    relaxed = []
    for q, (i, j) in enumerate(LATTICE):
        along = 3 * (i * uy + j * ux)
        weight = 4 / 9 / 4 ** (abs(i) + abs(j))
        equilibrium = weight * density * (1 + along + 0.5 * along**2 - 1.5 * (ux**2 + uy**2))
        relaxed.append(f[q] + 1.2 * (equilibrium - f[q]))
    return relaxed


@lattice_boltzmann.in_jax
def _(f: Array) -> Outputs:
    return (jnp.stack([jnp.roll(g, c, (0, 1)) for g, c in zip(_collide(f), LATTICE, strict=True)]),)


@lattice_boltzmann.in_torch
def _(f: Array) -> Outputs:
    return (torch.stack([g.roll(c, (0, 1)) for g, c in zip(_collide(f), LATTICE, strict=True)]),)


@workload(batch=32, length=128)
def masked_mean_pool(r: Inputs, batch: int, length: int) -> Arrays:
    return [r.normal(batch, length, 384), r.index(length - 1, batch) + 1]


@masked_mean_pool.in_jax
def _(x: Array, lengths: Array) -> Outputs:
    mask = jnp.arange(x.shape[1]) < lengths[:, None]
    pooled = (x * mask[..., None]).sum(1) / lengths[:, None]
    return (pooled / jnp.linalg.norm(pooled, axis=1, keepdims=True),)


@masked_mean_pool.in_torch
def _(x: Array, lengths: Array) -> Outputs:
    mask = torch.arange(x.shape[1]) < lengths[:, None]
    return (F.normalize((x * mask[..., None]).sum(1) / lengths[:, None]),)


@workload(batch=4, side=48)
def group_norm_nhwc(r: Inputs, batch: int, side: int) -> Arrays:
    return [r.normal(batch, side, side, 128), r.normal(128), r.normal(128)]


@group_norm_nhwc.in_jax
def _(x: Array, gain: Array, bias: Array) -> Outputs:
    groups = x.reshape(len(x), -1, 32, 4)
    normal = (groups - groups.mean((1, 3), keepdims=True)) * lax.rsqrt(
        groups.var((1, 3), keepdims=True) + 1e-5
    )
    return (jax.nn.silu(normal.reshape(x.shape) * gain + bias),)


@group_norm_nhwc.in_torch
def _(x: Array, gain: Array, bias: Array) -> Outputs:
    return (F.silu(F.group_norm(x.permute(0, 3, 1, 2), 32, gain, bias)).permute(0, 2, 3, 1),)


@workload(rows=1024, columns=768)
def layer_norm_backward(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.normal(rows, columns), r.normal(columns), r.normal(columns), r.normal(rows, columns)]


@layer_norm_backward.in_jax
def _(x: Array, gain: Array, bias: Array, upstream: Array) -> Outputs:
    return jax.vjp(lambda x, g, b: jax_layer_norm(x) * g + b, x, gain, bias)[1](upstream)


@layer_norm_backward.in_torch
def _(x: Array, gain: Array, bias: Array, upstream: Array) -> Outputs:
    return torch.func.vjp(lambda x, g, b: F.layer_norm(x, g.shape, g, b), x, gain, bias)[1](upstream)


@workload(boxes=2000, anchors=300)
def best_box_overlap(r: Inputs, boxes: int, anchors: int) -> Arrays:
    def corners(count: int) -> np.ndarray:
        low = r.uniform(0, 1, count, 2)
        return np.concatenate([low, low + r.uniform(0.05, 0.3, count, 2)], 1)

    return [corners(boxes), corners(anchors)]


def _intersection_over_union(a: Array, b: Array, sides: Array) -> Array:
    shared = sides.clip(0).prod(-1)
    return shared / ((a[:, 2:] - a[:, :2]).prod(-1)[:, None] + (b[:, 2:] - b[:, :2]).prod(-1) - shared)


@best_box_overlap.in_jax
def _(a: Array, b: Array) -> Outputs:
    sides = jnp.minimum(a[:, None, 2:], b[:, 2:]) - jnp.maximum(a[:, None, :2], b[:, :2])
    overlap = _intersection_over_union(a, b, sides)
    return overlap.max(1), overlap.argmax(1)


@best_box_overlap.in_torch
def _(a: Array, b: Array) -> Outputs:
    sides = torch.minimum(a[:, None, 2:], b[:, 2:]) - torch.maximum(a[:, None, :2], b[:, :2])
    return tuple(_intersection_over_union(a, b, sides).max(1))


@workload(tokens=8192)
def expert_routing(r: Inputs, tokens: int) -> Arrays:
    return [r.normal(tokens, 16)]


@expert_routing.in_jax
def _(logits: Array) -> Outputs:
    gates, experts = lax.top_k(jax.nn.softmax(logits), 2)
    return gates / gates.sum(1, keepdims=True), jnp.argsort(experts.ravel(), stable=True)


@expert_routing.in_torch
def _(logits: Array) -> Outputs:
    gates, experts = logits.softmax(1).topk(2)
    return gates / gates.sum(1, keepdim=True), experts.ravel().argsort(stable=True)


@workload(points=20_000)
def mixture_likelihood_f64(r: Inputs, points: int) -> Arrays:
    return [x.astype(np.float64) for x in (r.normal(points, 5), r.normal(12, 5), r.uniform(0.5, 2, 12, 5))]


@mixture_likelihood_f64.in_jax
def _(x: Array, means: Array, scales: Array) -> Outputs:
    log_densities = (-0.5 * ((x[:, None] - means) / scales) ** 2 - jnp.log(scales)).sum(-1)
    return (jax.nn.logsumexp(log_densities, 1).mean(),)


@mixture_likelihood_f64.in_torch
def _(x: Array, means: Array, scales: Array) -> Outputs:
    log_densities = (-0.5 * ((x[:, None] - means) / scales) ** 2 - scales.log()).sum(-1)
    return (log_densities.logsumexp(1).mean(),)


@workload(rows=512, columns=2048)
def residual_rms_norm_bf16(r: Inputs, rows: int, columns: int) -> Arrays:
    return [convert(x, BF16) for x in (r.normal(rows, columns), r.normal(rows, columns), r.normal(columns))]


@residual_rms_norm_bf16.in_jax
def _(x: Array, residual: Array, gain: Array) -> Outputs:
    x = x + residual
    wide = x.astype("float32")
    return x, (wide * lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-6)).astype(x.dtype) * gain


@residual_rms_norm_bf16.in_torch
def _(x: Array, residual: Array, gain: Array) -> Outputs:
    x = x + residual
    return x, F.rms_norm(x, gain.shape, gain, 1e-6)


@workload(side=256)
def squared_differences(r: Inputs, side: int) -> Arrays:
    return [r.normal(side, side, side)]


@squared_differences.in_jax
@squared_differences.in_torch
def _(x: Array) -> Outputs:
    return (((x[..., 1:] - x[..., :-1]) ** 2).sum(),)
