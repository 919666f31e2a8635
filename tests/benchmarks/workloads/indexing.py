"""Gather, scatter and message passing."""

from arrays import Inputs
from frameworks import F, jax, jnp, torch
from workload import Array, Arrays, Outputs, workload


@workload(rows=50_000, bags=2048)
def embedding_bag(r: Inputs, rows: int, bags: int) -> Arrays:
    return [r.normal(rows, 64), r.index(rows, bags, 24)]


@embedding_bag.in_jax
def _(table: Array, ids: Array) -> Outputs:
    return (table[ids].sum(1),)


@embedding_bag.in_torch
def _(table: Array, ids: Array) -> Outputs:
    return (F.embedding_bag(ids, table, mode="sum"),)


@workload(rows=1024, columns=1024)
def gather_rows(r: Inputs, rows: int, columns: int) -> Arrays:
    return [r.normal(rows, columns), r.index(columns, rows, columns), r.normal(columns)]


@gather_rows.in_jax
def _(x: Array, index: Array, scale: Array) -> Outputs:
    return (jnp.take_along_axis(x, index, 1, mode="promise_in_bounds") * scale + x,)


@gather_rows.in_torch
def _(x: Array, index: Array, scale: Array) -> Outputs:
    return (x.gather(1, index) * scale + x,)


@workload(nodes=10_000, edges=160_000)
def message_sum(r: Inputs, nodes: int, edges: int) -> Arrays:
    return [r.normal(nodes, 4, 16), r.normal(edges, 4, 1), r.index(nodes, edges), r.index(nodes, edges)]


@message_sum.in_jax
def _(x: Array, e: Array, src: Array, dst: Array) -> Outputs:
    return (jax.ops.segment_sum(x[src] * e, dst, x.shape[0]),)


@message_sum.in_torch
def _(x: Array, e: Array, src: Array, dst: Array) -> Outputs:
    return (torch.zeros_like(x).index_add_(0, dst, x[src] * e),)


@workload(nodes=10_000, edges=160_000)
def message_max(r: Inputs, nodes: int, edges: int) -> Arrays:
    return [r.normal(nodes, 32), r.index(nodes, edges), r.index(nodes, edges)]


@message_max.in_jax
def _(x: Array, src: Array, dst: Array) -> Outputs:
    return (x.at[dst].max(x[src]),)


@message_max.in_torch
def _(x: Array, src: Array, dst: Array) -> Outputs:
    return (x.scatter_reduce(0, dst[:, None].expand(-1, 32), x[src], "amax"),)


@workload(nodes=10_000, edges=160_000)
def edge_softmax(r: Inputs, nodes: int, edges: int) -> Arrays:
    return [r.normal(nodes, 8), r.normal(nodes, 8), r.index(nodes, edges), r.index(nodes, edges)]


@edge_softmax.in_jax
def _(a: Array, b: Array, src: Array, dst: Array) -> Outputs:
    score = jax.nn.leaky_relu(a[src] + b[dst], 0.2)
    score = jnp.exp(score - jax.ops.segment_max(score, dst, a.shape[0])[dst])
    return (score / jax.ops.segment_sum(score, dst, a.shape[0])[dst],)


@edge_softmax.in_torch
def _(a: Array, b: Array, src: Array, dst: Array) -> Outputs:
    score, wide = F.leaky_relu(a[src] + b[dst], 0.2), dst[:, None].expand(-1, 8)
    score = (score - torch.full_like(a, -torch.inf).scatter_reduce(0, wide, score, "amax")[dst]).exp()
    return (score / torch.zeros_like(a).scatter_add_(0, wide, score)[dst],)


@workload(n=1_000_000)
def histogram(r: Inputs, n: int) -> Arrays:
    return [r.uniform(0, 0.999, n), r.uniform(0, 1, n)]


@histogram.in_jax
def _(x: Array, w: Array) -> Outputs:
    return (jnp.zeros(1024).at[(x * 1024).astype("int32")].add(w),)


@histogram.in_torch
def _(x: Array, w: Array) -> Outputs:
    return (torch.zeros(1024).scatter_add_(0, (x * 1024).long(), w),)


@workload(side=512, n=400_000)
def bilinear_sample(r: Inputs, side: int, n: int) -> Arrays:
    return [r.normal(side, side), r.uniform(0, side - 1.01, n), r.uniform(0, side - 1.01, n)]


def _bilinear(image: Array, i: Array, j: Array, fy: Array, fx: Array) -> Outputs:
    top = image[i, j] * (1 - fx) + image[i, j + 1] * fx
    bottom = image[i + 1, j] * (1 - fx) + image[i + 1, j + 1] * fx
    return (top * (1 - fy) + bottom * fy,)


@bilinear_sample.in_jax
def _(image: Array, y: Array, x: Array) -> Outputs:
    return _bilinear(image, y.astype("int32"), x.astype("int32"), y - jnp.floor(y), x - jnp.floor(x))


@bilinear_sample.in_torch
def _(image: Array, y: Array, x: Array) -> Outputs:
    return _bilinear(image, y.long(), x.long(), y - y.floor(), x - x.floor())
