"""Small graphs and sequential loops (PyTorch has no compiled loop to time)."""

import numpy as np

from arrays import Inputs
from frameworks import jax, jnp, lax
from workload import Array, Arrays, Outputs, workload


@workload(n=64)
def small_chain(r: Inputs, n: int) -> Arrays:
    return [r.normal(n), r.normal(n)]


@small_chain.in_jax
@small_chain.in_torch
def _(x: Array, y: Array) -> Outputs:
    return (((x[1:] - x[:-1]) * y[1:] + 1).sum(),)


@workload(steps=256, width=32)
def rnn_scan(r: Inputs, steps: int, width: int) -> Arrays:
    return [r.normal(steps, width), r.weight(width, width) * 0.5]


@rnn_scan.in_jax
def _(xs: Array, w: Array) -> Outputs:
    def step(h: Array, x: Array) -> Outputs:
        h = jnp.tanh(h @ w + x)
        return h, h

    return (lax.scan(step, jnp.zeros(w.shape[0]), xs)[1],)


@workload(n=48)
def spring_chain(r: Inputs, n: int) -> Arrays:
    return [r.normal(n), r.normal(n)]


@spring_chain.in_jax
def _(x: Array, v: Array) -> Outputs:
    def step(_: Array, state: Outputs) -> Outputs:
        x, v = state
        v = v + 0.01 * (jnp.roll(x, 1) - 2 * x + jnp.roll(x, -1))
        return x + 0.01 * v, v

    return lax.fori_loop(0, 2000, step, (x, v))


@workload(steps=500, states=24)
def viterbi(r: Inputs, steps: int, states: int) -> Arrays:
    return [r.normal(steps, states), r.normal(states, states)]


@viterbi.in_jax
def _(emissions: Array, transitions: Array) -> Outputs:
    def step(best: Array, emission: Array) -> Outputs:
        scores = best[:, None] + transitions
        return scores.max(0) + emission, scores.argmax(0)

    return lax.scan(step, emissions[0], emissions[1:])


@workload(steps=4_000_000)
def scalar_while(r: Inputs, steps: int) -> Arrays:
    return [r.uniform(0, 1, 1), np.array(steps, np.int32)]


@scalar_while.in_jax
def _(x: Array, steps: Array) -> Outputs:
    return lax.while_loop(lambda s: s[0] < steps, lambda s: (s[0] + 1, s[1] * 0.5 + 1), (0, x[0]))


@workload(steps=2000)
def small_matrix_scan_f64(r: Inputs, steps: int) -> Arrays:
    return [r.normal(steps, 3, 3, scale=0.2).astype(np.float64)]


@small_matrix_scan_f64.in_jax
def _(matrices: Array) -> Outputs:
    identity = jnp.eye(3, dtype=matrices.dtype)
    return (lax.scan(lambda carry, m: (carry @ m + identity, None), identity, matrices)[0],)


@workload(steps=200, carries=60)
def scalar_carries_gradient(r: Inputs, steps: int, carries: int) -> Arrays:
    return [r.uniform(0.1, 0.9, carries), r.normal(steps)]


@scalar_carries_gradient.in_jax
def _(rates: Array, xs: Array) -> Outputs:
    def total(rates: Array) -> Array:
        each = list(rates)

        def step(state: list[Array], x: Array) -> tuple[list[Array], None]:
            return [rate * value + x for rate, value in zip(each, state, strict=True)], None

        return sum(lax.scan(step, each, xs)[0])

    return (jax.grad(total)(rates),)


@workload(steps=200_000)
def buffer_recurrence(r: Inputs, steps: int) -> Arrays:
    return [r.normal(steps)]


@buffer_recurrence.in_jax
def _(buffer: Array) -> Outputs:
    return (lax.fori_loop(0, len(buffer) - 1, lambda t, b: b.at[t + 1].set(b[t] * 0.5 + 1), buffer),)
