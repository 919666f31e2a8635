"""Single ops of every family, in the dtypes and layouts that programs give them."""

import numpy as np

from arrays import BF16, Inputs, convert
from frameworks import F, jax, jnp, lax, torch
from workload import Array, Arrays, Outputs, Program, workload

DTYPES = {"f16": np.float16, "bf16": BF16, "f32": np.float32, "f64": np.float64}
DTYPES |= {"u8": np.uint8, "i32": np.int32, "i64": np.int64}

# The view that a case takes of its first operand: how it is stored, given its shape, and how it is read.
LAYOUTS = {
    "strided": (lambda shape: (*shape[:-1], 2 * shape[-1]), lambda x: x[..., ::2]),
    "transposed": (lambda shape: shape[::-1], lambda x: x.T),
}
DENSE = (lambda shape: shape, lambda x: x)
SMALL_SHAPE = (12, 100)


def operand(r: Inputs, kind: str, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    match kind:
        case "any" | "positive" if dtype[0] in "iu":
            return (1 + r.index(250 if dtype == "u8" else 30_000, *shape)).astype(DTYPES[dtype])
        case "any":
            return convert(r.normal(*shape), DTYPES[dtype])
        case "positive":
            return convert(r.uniform(0.01, 0.99, *shape), DTYPES[dtype])
        case "row":
            return operand(r, "positive", dtype, shape[-1:])
        case "mask":
            return r.normal(*shape) > 0
        case "row_index":
            return r.index(shape[0], shape[0])
        case "column_index":
            return r.index(shape[-1], shape[-1])
        case "element_index":
            return r.index(shape[-1], *shape)
    raise ValueError(f"no operand is of the kind {kind}")


def add_case(op: str, case: str, kinds: list[str], programs: list[Program], shape: tuple[int, ...]) -> None:
    dtype, _, variant = case.partition("_")
    stored_shape, view = LAYOUTS.get(variant, DENSE)
    shape = SMALL_SHAPE if variant == "small" else shape

    @workload(f"{op}_{case}", **{f"dim{i}": size for i, size in enumerate(shape)})
    def work(r: Inputs, **sizes: int) -> Arrays:
        dims = tuple(sizes.values())
        first = operand(r, kinds[0], dtype, stored_shape(dims))
        return [first, *(operand(r, kind, dtype, dims) for kind in kinds[1:])]

    def on_view(program: Program) -> Program:
        def run(first: Array, *others: Array) -> Outputs:
            result = program(view(first), *others)
            return tuple(result) if isinstance(result, tuple | list) else (result,)

        return run

    def only_indices_widened(*inputs: Array) -> Outputs:
        return tuple(
            x if "index" in k or k == "mask" else x.int() for x, k in zip(inputs, kinds, strict=True)
        )

    work.jax, work.torch = map(on_view, programs)
    work.is_random = op.startswith("random")
    if dtype == "i32":
        work.torch_layout = only_indices_widened


def family(
    op: str,
    cases: str,
    in_jax: Program,
    in_torch: Program | None = None,
    operands: str = "any",
    shape: tuple[int, ...] = (500, 1000),
) -> None:
    """A case is a dtype, perhaps with `_small` or a layout. Without `in_torch`, both run `in_jax`."""
    for case in cases.split():
        add_case(op, case, operands.split(), [in_jax, in_torch or in_jax], shape)


def function(name: str, cases: str, operands: str = "any") -> None:
    """An op that has one name in `lax` and in `torch`."""
    family(name, cases, lambda *xs: getattr(lax, name)(*xs), lambda *xs: getattr(torch, name)(*xs), operands)


def cast(cases: str, to: str) -> None:
    family(f"to_{to}", cases, lambda x: x.astype(to), lambda x: x.to(getattr(torch, to)), "positive")


def key_of(x: Array) -> Array:
    return jax.random.key(x[0, 0].astype("int32"))


def max_pool(x: Array) -> Array:
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3), (1, 2, 2), ((0, 0), (1, 1), (1, 1)))


def mean_pool(x: Array) -> Array:
    return lax.reduce_window(x, 0.0, lax.add, (1, 2, 2), (1, 2, 2), "VALID") / 4


def put_along_rows(x: Array, index: Array) -> Array:
    return jnp.zeros_like(x).at[jnp.arange(len(x))[:, None], index].add(x)


PAIR = "any positive"
SHORT_ROWS = (30_000, 10)
SORTED = (40, 1000)
IMAGES = (32, 112, 112)

function("abs", "f32 i64")
function("floor", "f64")
function("sqrt", "f32 f64", "positive")
function("rsqrt", "bf16", "positive")
function("exp", "f32 f64 bf16 f32_small f32_strided")
function("log", "f32 f64", "positive")
function("log1p", "f64", "positive")
function("tanh", "f32 f64 f16")
function("sin", "f32 f64")
function("tan", "f32")
function("asin", "f32", "positive")
function("sinh", "f32")
function("erf", "f32 f64")
function("erfc", "f32")
function("lgamma", "f32", "positive")
family("sigmoid", "f32 f64 bf16", lambda x: jax.nn.sigmoid(x), lambda x: x.sigmoid())
family("gelu", "f32 f64 bf16", lambda x: jax.nn.gelu(x, approximate=False), lambda x: F.gelu(x))
family("softplus", "f32", lambda x: jax.nn.softplus(x), lambda x: F.softplus(x))

function("add", "f32 bf16 f16 u8 f64_small f32_strided f32_transposed", PAIR)
function("mul", "i64 u8", PAIR)
function("div", "f32 f64", PAIR)
function("pow", "f32 f64", "positive any")
function("atan2", "f32", PAIR)
family("add_row", "f32", lambda x, y: x + y, operands="any row", shape=SHORT_ROWS)
family("floor_divide", "i32 i64 u8", lambda x, y: x // y, operands=PAIR)
family("remainder", "f32 f64 i64", lambda x, y: x % y, operands=PAIR)
family("remainder_by_7", "i32 i64", lambda x: x % 7)
family("maximum", "f32 bf16 i64", lambda x, y: jnp.maximum(x, y), lambda x, y: x.maximum(y), PAIR)
function("lt", "f32 f64 u8", PAIR)
family(
    "where", "f32 bf16 u8", lambda x, y, m: jnp.where(m, x, y), lambda x, y, m: x.where(m, y), PAIR + " mask"
)

cast("f32", "bfloat16")
cast("f32", "float16")
cast("bf16 f64 i64 u8", "float32")
cast("f32", "uint8")
cast("f32", "int32")
cast("f64", "int64")
cast("i64", "float64")

family("sum", "f32 f64 bf16 i64 u8 f32_small f32_strided", lambda x: x.sum(), operands="positive")
family("sum_rows", "f32 bf16 i32", lambda x: x.sum(1))
family("sum_columns", "f32 f64 bf16", lambda x: x.sum(0))
family("sum_short_rows", "f32", lambda x: x.sum(1), shape=SHORT_ROWS)
family("sum_few_columns", "f32", lambda x: x.sum(0), shape=SHORT_ROWS)
family("max", "f32 f64 i64 u8", lambda x: x.max())
family("max_columns", "f32 bf16", lambda x: x.max(0), lambda x: x.amax(0))
family("any_rows", "f32", lambda x: (x > 3).any(1))
family("variance_rows", "f32", lambda x: x.var(1, ddof=1), lambda x: x.var(1))
family("argmax", "f32 f64", lambda x: x.argmax())
family("argmax_rows", "f32 bf16 i64", lambda x: x.argmax(1))
family("argmax_columns", "f32", lambda x: x.argmax(0))
family("argmax_short_rows", "f32", lambda x: x.argmax(1), shape=SHORT_ROWS)
family("cumsum", "f32 i64", lambda x: x.cumsum(0), operands="positive", shape=(200_000,))
family("cumsum_rows", "f32 f64 i32", lambda x: x.cumsum(1))
family("cumsum_columns", "f32", lambda x: x.cumsum(0))
family("cummax_rows", "f32", lambda x: lax.cummax(x, 1), lambda x: x.cummax(1).values)
family("softmax_rows", "f32 f64 bf16 f32_small", lambda x: jax.nn.softmax(x), lambda x: x.softmax(1))
family("softmax_columns", "f32", lambda x: jax.nn.softmax(x, 0), lambda x: x.softmax(0))
family("softmax_short_rows", "f32", lambda x: jax.nn.softmax(x), lambda x: x.softmax(1), shape=SHORT_ROWS)

family("sort", "f32 i64", lambda x: x.sort(), lambda x: x.sort().values, shape=(30_000,))
family("sort_rows", "f32 f64 bf16 u8", lambda x: x.sort(), lambda x: x.sort().values, shape=SORTED)
family("sort_short_rows", "f32", lambda x: x.sort(), lambda x: x.sort().values, shape=(5000, 10))
family("argsort_columns", "f32", lambda x: x.argsort(0), lambda x: x.argsort(0), shape=SORTED)
family("top_5", "f32 f64 f32_small", lambda x: lax.top_k(x, 5), lambda x: x.topk(5))
family("top_50", "f32", lambda x: lax.top_k(x, 50), lambda x: x.topk(50), shape=(4, 50_000))
family("top_2_short_rows", "f32", lambda x: lax.top_k(x, 2), lambda x: x.topk(2), shape=SHORT_ROWS)

family("take", "f32 i64", lambda x, i: x[i], operands="any element_index", shape=(200_000,))
family("take_rows", "f32 bf16", lambda x, i: x[i], lambda x, i: x.index_select(0, i), "any row_index")
family(
    "take_short_rows",
    "f32",
    lambda x, i: x[i],
    lambda x, i: x.index_select(0, i),
    "any row_index",
    SHORT_ROWS,
)
family("take_columns", "f32 u8", lambda x, i: x[:, i], lambda x, i: x.index_select(1, i), "any column_index")
family(
    "gather",
    "f32 f64",
    lambda x, i: jnp.take_along_axis(x, i, 1),
    lambda x, i: x.gather(1, i),
    "any element_index",
)
family(
    "scatter_add",
    "f32 i64",
    put_along_rows,
    lambda x, i: torch.zeros_like(x).scatter_add_(1, i, x),
    "any element_index",
)
family(
    "index_add", "f32 f64", lambda x, i: x.at[i].add(x), lambda x, i: x.index_add(0, i, x), "any row_index"
)

family("transpose", "f32 f64 bf16 u8", lambda x: x.T, lambda x: x.T.contiguous())
family(
    "channels_first",
    "f32 u8",
    lambda x: x.transpose(2, 0, 1),
    lambda x: x.permute(2, 0, 1).contiguous(),
    shape=(400, 400, 3),
)
family(
    "channels_last",
    "f32 u8",
    lambda x: x.transpose(1, 2, 0),
    lambda x: x.permute(1, 2, 0).contiguous(),
    shape=(3, 400, 400),
)
family(
    "swap_heads",
    "bf16",
    lambda x: x.swapaxes(0, 1),
    lambda x: x.swapaxes(0, 1).contiguous(),
    shape=(500, 12, 64),
)
family("concatenate", "f32 bf16 u8", lambda x: jnp.concatenate([x, x], 1), lambda x: torch.cat([x, x], 1))
family("interleave", "f32", lambda x, y: jnp.stack([x, y], 2), lambda x, y: torch.stack([x, y], 2), PAIR)
family("pad", "f32 u8", lambda x: jnp.pad(x, 3), lambda x: F.pad(x, (3,) * 4))
family("flip", "f32 u8", lambda x: x[:, ::-1], lambda x: x.flip(1))
family("roll", "f32", lambda x: jnp.roll(x, 7, 1), lambda x: x.roll(7, 1))
family("tril", "f32", lambda x: jnp.tril(x), lambda x: x.tril())
family("max_pool", "f32 bf16", max_pool, lambda x: F.max_pool2d(x, 3, 2, 1), shape=IMAGES)
family("mean_pool", "f32 f64", mean_pool, lambda x: F.avg_pool2d(x, 2), shape=IMAGES)

family("matmul", "f32 f64 bf16 i32 i64", lambda x, y: x @ y.T, operands=PAIR, shape=(100, 200))
family("matvec", "f32 f64 bf16 f32_transposed", lambda x, y: x @ y, operands="any row")

family(
    "random_uniform",
    "f32 f64",
    lambda x: jax.random.uniform(key_of(x), x.shape, x.dtype),
    lambda x: torch.rand_like(x),
)
family(
    "random_normal",
    "f32 f64",
    lambda x: jax.random.normal(key_of(x), x.shape, x.dtype),
    lambda x: torch.randn_like(x),
    shape=(200, 1000),
)
family(
    "random_integers",
    "i32",
    lambda x: jax.random.randint(key_of(x), x.shape, 0, 100),
    lambda x: torch.randint_like(x, 100),
)
