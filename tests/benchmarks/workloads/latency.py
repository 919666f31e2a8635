"""Small graphs and sequential loops (PyTorch has no compiled loop to time)."""

from arrays import Inputs
from frameworks import jnp, lax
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
