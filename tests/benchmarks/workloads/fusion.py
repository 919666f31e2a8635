"""Elementwise chains and reductions."""

from collections.abc import Callable
from types import ModuleType

from arrays import Inputs
from frameworks import F, jax, jnp, lax, torch
from layers import jax_layer_norm
from workload import Array, Arrays, Outputs, workload


@workload(rows=512, columns=3072)
def bias_gelu(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.normal(rows, columns), r.normal(columns)]


@bias_gelu.in_jax
def _(x: Array, b: Array) -> Outputs:
    return (jax.nn.gelu(x + b),)


@bias_gelu.in_torch
def _(x: Array, b: Array) -> Outputs:
    return (F.gelu(x + b, approximate="tanh"),)


@workload(rows=4096, columns=256)
def softmax(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.normal(rows, columns)]


@softmax.in_jax
def _(x: Array) -> Outputs:
    return (jax.nn.softmax(x),)


@softmax.in_torch
def _(x: Array) -> Outputs:
    return (x.softmax(-1),)


@workload(rows=1024, columns=768)
def residual_layer_norm(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.normal(rows, columns), r.normal(rows, columns), r.normal(columns), r.normal(columns)]


@residual_layer_norm.in_jax
def _(x: Array, y: Array, gain: Array, bias: Array) -> Outputs:
    return (jax_layer_norm(x + y) * gain + bias,)


@residual_layer_norm.in_torch
def _(x: Array, y: Array, gain: Array, bias: Array) -> Outputs:
    return (F.layer_norm(x + y, gain.shape, gain, bias),)


@workload(updates=3, n=600_000)
def adam(r: Inputs, n: int) -> Arrays:
    return [r.normal(n), r.normal(n), r.uniform(0.1, 1, n), r.normal(n)]


@adam.in_jax
def _(p: Array, m: Array, v: Array, g: Array) -> Outputs:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p - 1e-3 * m / (jnp.sqrt(v) + 1e-8), m, v


@adam.in_torch
def _(p: Array, m: Array, v: Array, g: Array) -> Outputs:
    m.mul_(0.9).add_(g, alpha=0.1)
    v.mul_(0.999).addcmul_(g, g, value=0.001)
    return p.addcdiv_(m, v.sqrt() + 1e-8, value=-1e-3), m, v


@workload(n=400_000)
def black_scholes(r: Inputs, n: int) -> Arrays:
    return [r.uniform(5, 30, n), r.uniform(1, 100, n), r.uniform(0.25, 10, n)]


def _black_scholes(
    m: ModuleType, erf: Callable[..., Array], spot: Array, strike: Array, years: Array
) -> Outputs:
    spread = 0.3 * m.sqrt(years)
    d1 = (m.log(spot / strike) + 0.065 * years) / spread
    discounted = strike * m.exp(-0.02 * years)
    call = 0.5 * (spot * (1 + erf(d1 * 0.5**0.5)) - discounted * (1 + erf((d1 - spread) * 0.5**0.5)))
    return call, call - spot + discounted


@black_scholes.in_jax
def _(*args: Array) -> Outputs:
    return _black_scholes(jnp, lax.erf, *args)


@black_scholes.in_torch
def _(*args: Array) -> Outputs:
    return _black_scholes(torch, torch.erf, *args)


@workload(rows=8192, columns=128)
def standardize_columns(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.normal(rows, columns) + 3]


@standardize_columns.in_jax
def _(x: Array) -> Outputs:
    return ((x - x.mean(0)) / x.std(0),)


@standardize_columns.in_torch
def _(x: Array) -> Outputs:
    return ((x - x.mean(0)) / x.std(0, correction=0),)


@workload(n=1536)
def nbody(r: Inputs, n: int) -> Arrays:
    return [r.normal(n, 3), r.uniform(0.5, 1, n)]


@nbody.in_jax
def _(p: Array, mass: Array) -> Outputs:
    d = p[None] - p[:, None]
    inverse = lax.rsqrt((d * d).sum(-1) + 0.1)
    return ((d * (mass * inverse**3)[..., None]).sum(1),)


@nbody.in_torch
def _(p: Array, mass: Array) -> Outputs:
    d = p[None] - p[:, None]
    inverse = ((d * d).sum(-1) + 0.1).rsqrt()
    return ((d * (mass * inverse**3)[..., None]).sum(1),)


@workload(rows=256, columns=4096)
def running_share(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.uniform(0, 1, rows, columns)]


@running_share.in_jax
@running_share.in_torch
def _(x: Array) -> Outputs:
    return (x.cumsum(1) / x.sum(1)[:, None],)
