"""Contractions, whole layers and training steps."""

from collections.abc import Callable

from arrays import Inputs
from frameworks import F, jax, jnp, lax, torch
from layers import jax_cross_entropy, jax_layer_norm
from workload import Array, Arrays, Outputs, workload


@workload(m=768, k=768, n=768)
def matmul(r: Inputs, m: int, k: int, n: int) -> Arrays:
    return [r.normal(m, k), r.weight(k, n)]


@matmul.in_jax
@matmul.in_torch
def _(a: Array, b: Array) -> Outputs:
    return (a @ b,)


@workload(batch=4096)
def small_matmuls(r: Inputs, batch: int) -> Arrays:
    return [r.normal(batch, 8, 8), r.normal(batch, 8, 8)]


@small_matmuls.in_jax
@small_matmuls.in_torch
def _(a: Array, b: Array) -> Outputs:
    return (a @ b @ a.swapaxes(1, 2),)


def _jax_attention(q: Array, k: Array, v: Array) -> Array:
    causal = jnp.tril(jnp.ones((q.shape[1], q.shape[1]), bool))
    return jax.nn.softmax(jnp.where(causal, q @ k.swapaxes(1, 2) / 8, -jnp.inf)) @ v


def _torch_attention(q: Array, k: Array, v: Array) -> Array:
    return F.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]


@workload(heads=8, length=512)
def causal_attention(r: Inputs, heads: int, length: int) -> Arrays:
    return [r.normal(heads, length, 64) for _ in range(3)]


@causal_attention.in_jax
def _(q: Array, k: Array, v: Array) -> Outputs:
    return (_jax_attention(q, k, v),)


@causal_attention.in_torch
def _(q: Array, k: Array, v: Array) -> Outputs:
    return (_torch_attention(q, k, v),)


@workload(length=128)
def transformer(r: Inputs, length: int) -> Arrays:
    shapes = [(384, 1152), (384, 384), (384, 1536), (1536, 384)] * 4
    return [r.normal(length, 384), *(r.weight(*shape) for shape in shapes)]


def _transformer(
    norm: Callable[..., Array],
    attention: Callable[..., Array],
    gelu: Callable[..., Array],
    x: Array,
    weights: Outputs,
) -> Outputs:
    for i in range(0, len(weights), 4):
        qkv, out, up, down = weights[i : i + 4]
        heads = (norm(x) @ qkv).reshape(-1, 18, 64).swapaxes(0, 1)
        x = x + attention(heads[:6], heads[6:12], heads[12:]).swapaxes(0, 1).reshape(-1, 384) @ out
        x = x + gelu(norm(x) @ up) @ down
    return (x,)


@transformer.in_jax
def _(x: Array, *weights: Array) -> Outputs:
    return _transformer(jax_layer_norm, _jax_attention, jax.nn.gelu, x, weights)


@transformer.in_torch
def _(x: Array, *weights: Array) -> Outputs:
    norm, gelu = lambda t: F.layer_norm(t, (384,)), lambda t: F.gelu(t, approximate="tanh")
    return _transformer(norm, _torch_attention, gelu, x, weights)


@workload(side=56)
def residual_conv(r: Inputs, side: int) -> Arrays:
    return [
        r.normal(1, 64, side, side),
        r.normal(64, 64, 3, 3, scale=0.04),
        r.normal(64, 64, 3, 3, scale=0.04),
    ]


@residual_conv.in_jax
def _(x: Array, w1: Array, w2: Array) -> Outputs:
    y = jax.nn.relu(lax.conv(x, w1, (1, 1), "SAME"))
    return (jax.nn.relu(lax.conv(y, w2, (1, 1), "SAME") + x),)


@residual_conv.in_torch
def _(x: Array, w1: Array, w2: Array) -> Outputs:
    return ((F.conv2d(F.conv2d(x, w1, padding=1).relu(), w2, padding=1) + x).relu(),)


def _descend(
    grad: Callable[..., Array], loss: Callable[..., Array], w1: Array, w2: Array, rate: float = 0.01
) -> Outputs:
    g1, g2 = grad(loss, (0, 1))(w1, w2)
    return w1 - rate * g1, w2 - rate * g2


@workload(batch=128)
def mlp_train_step(r: Inputs, batch: int) -> Arrays:
    return [r.weight(784, 256), r.weight(256, 10), r.normal(batch, 784), r.index(10, batch)]


@mlp_train_step.in_jax
def _(w1: Array, w2: Array, x: Array, labels: Array) -> Outputs:
    return _descend(jax.grad, lambda a, b: jax_cross_entropy(jax.nn.relu(x @ a) @ b, labels), w1, w2)


@mlp_train_step.in_torch
def _(w1: Array, w2: Array, x: Array, labels: Array) -> Outputs:
    return _descend(torch.func.grad, lambda a, b: F.cross_entropy((x @ a).relu() @ b, labels), w1, w2)


@workload(nodes=8000, edges=100_000)
def gcn_train_step(r: Inputs, nodes: int, edges: int) -> Arrays:
    graph = [r.index(nodes, edges), r.index(nodes, edges), r.uniform(0, 0.2, edges, 1)]
    return [r.weight(64, 32), r.weight(32, 8), r.normal(nodes, 64), r.index(8, nodes), *graph]


@gcn_train_step.in_jax
def _(w1: Array, w2: Array, x: Array, labels: Array, src: Array, dst: Array, norm: Array) -> Outputs:
    def spread(h: Array) -> Array:
        return jax.ops.segment_sum(h[src] * norm, dst, h.shape[0])

    def loss(a: Array, b: Array) -> Array:
        return jax_cross_entropy(spread(jax.nn.relu(spread(x @ a)) @ b), labels)

    return _descend(jax.grad, loss, w1, w2, rate=0.1)


@gcn_train_step.in_torch
def _(w1: Array, w2: Array, x: Array, labels: Array, src: Array, dst: Array, norm: Array) -> Outputs:
    def spread(h: Array) -> Array:
        return torch.zeros_like(h).index_add(0, dst, h.index_select(0, src) * norm)

    def loss(a: Array, b: Array) -> Array:
        return F.cross_entropy(spread(spread(x @ a).relu() @ b), labels)

    return _descend(torch.func.grad, loss, w1, w2, rate=0.1)
