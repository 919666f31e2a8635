"""Programs exported with symbolic sizes."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from models import attention, cross_entropy
from program import Tree, integers, key, normal, program


@program(normal(6, 4), normal(7, 6), integers(0, 4, 7), symbolic=(None, "b, _", "b"))
def any_batch_gradient(w: Array, x: Array, labels: Array) -> Tree:
    return (
        jax.value_and_grad(lambda v: cross_entropy(x @ v, labels))(w),
        jnp.argmax(x @ w, 1),
        jnp.argmin(x, 0),
    )


@program(normal(2, 9, 12), symbolic=("b, t, _",))
def any_length_attention(x: Array) -> Array:
    batch, length, _ = x.shape
    heads = x.reshape(batch, length, 3, 4).transpose(0, 2, 1, 3)
    mixed = attention(heads, heads, heads, jnp.tril(jnp.ones((length, length), bool)))
    return mixed.transpose(0, 2, 1, 3).reshape(batch * length, 12)


@program(normal(3, 4), normal(8), normal(6), symbolic=("b, _", "b + c", "2 * b"))
def size_arithmetic(x: Array, y: Array, z: Array) -> Tree:
    size = x.shape[0]
    return (
        x.ravel()[1:] * size,
        jnp.pad(y, (1, size)),
        z[::2] + jnp.arange(size),
        z.reshape(size, 2) + x[:, :2],
        jnp.concatenate([x[:, 0], x[:, 1]]) + z,
        y[size:],
        y[::3],
        y[: y.shape[0] // 2],
        y[::-1],
        y.at[:size].add(1),
        jnp.zeros(y.shape[0] % 3),
        jnp.cumsum(y),
        jnp.sort(y),
        lax.top_k(y, size),
        jnp.roll(y, 2),
        jnp.tile(y, 2),
    )


@program(normal(2, 3, 11), normal(4, 3, 3), symbolic=("b, _, w + 4", None))
def any_width_convolution(x: Array, kernel: Array) -> Tree:
    def features(y: Array) -> Array:
        y = lax.conv(y, kernel, (2,), "SAME")
        return jnp.asarray(lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2), (1, 1, 2), "SAME"))

    return features(x), lax.conv(x, kernel, (1,), "VALID") + x[:, :1, 2:]


@program(normal(5, 3, 4), normal(4, 4, scale=0.5), symbolic=("t, b, _", None))
def any_length_scan(xs: Array, w: Array) -> Tree:
    def cell(state: Array, x: Array) -> tuple[Array, Array]:
        state = lax.cond(x.sum() > 0, lambda: jnp.tanh(state @ w + x), lambda: jnp.ones_like(x))
        return state, state.sum(1)

    return lax.scan(cell, jnp.zeros_like(xs[0]), xs)


@program(normal(9, 3), integers(0, 9, 14), integers(2, 3), symbolic=("n, _", "e", None))
def any_graph(x: Array, edges: Array, start: Array) -> Tree:
    window = lax.dynamic_slice_in_dim(jnp.concatenate([x, x]), start, x.shape[0])
    return jax.ops.segment_sum(x[edges], edges[::-1], x.shape[0]), window


@program(normal(5, 3), key(7), symbolic=("b, _", None))
def any_batch_dropout(x: Array, rng: Array) -> Array:
    return jnp.where(jax.random.bernoulli(rng, 0.5, x.shape), x, jax.random.normal(rng, x.shape))


@program(normal(2, 4, 4), symbolic=("b, n, n",))
def any_size_solve(a: Array) -> Tree:
    positive = a @ a.mT + jnp.eye(a.shape[-1])
    return jnp.linalg.cholesky(positive), jnp.linalg.solve(positive, a)
