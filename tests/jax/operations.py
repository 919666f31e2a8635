"""The corners of single operations."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from program import Tree, integers, key, normal, program

AWKWARD = np.array([3, np.nan, -0.0, 0, -np.inf, 9, np.nan, np.inf, -1.5, 9, 1e-3], np.float32)


@program(normal(4, 6, 9, 8), normal(8, 3, 3, 2), normal(8, 6, 2, 2))
def convolutions(x: Array, grouped: Array, full: Array) -> Tree:
    convolve = lax.conv_general_dilated
    return (
        convolve(x, grouped, (2, 1), ((2, -1), (0, 3)), (1, 2), (2, 1), feature_group_count=2),
        convolve(x, full, (1, 3), "SAME", batch_group_count=2),
        convolve(x, full, (1, 1), "VALID", dimension_numbers=("NCHW", "OIWH", "WCNH")),
        lax.conv_transpose(x, full, (2, 2), "SAME", dimension_numbers=("NCHW", "OIHW", "NHWC")),
    )


@program(normal(5, 8), normal(8, 3))
def dot_algorithms(a: Array, b: Array) -> Tree:
    halves = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
    return (
        [
            jnp.dot(a, b, precision=name)
            for name in ("highest", "F32_F32_F32", "BF16_BF16_F32", "BF16_BF16_F32_X6")
        ],
        jnp.dot(*halves, preferred_element_type=jnp.float32),
        lax.optimization_barrier((a, b)),
    )


@program(normal(5, 9))
def window_reductions(x: Array) -> Tree:
    scans = (lax.cumsum, lax.cumprod, lax.cummax, lax.cumlogsumexp)
    return (
        [scan(x, axis, reverse) for scan in scans for axis, reverse in ((0, True), (1, False))],
        lax.reduce_window(x, -jnp.inf, lax.max, (2, 3), (1, 2), ((1, 0), (2, 2)), (2, 1), (1, 2)),
        lax.reduce_window(x, -jnp.inf, jnp.logaddexp, (2, 3), (2, 1), "SAME"),
        jax.jvp(lambda y: lax.reduce_window(y, jnp.inf, lax.min, (2, 2), (1, 2), "SAME"), (x,), (x * x,)),
    )


@program(AWKWARD, integers(0, 3, 11), normal(3, 11, dtype=np.float16))
def sorts(x: Array, ties: Array, rows: Array) -> Tree:
    return (
        jnp.argsort(x),
        jnp.argsort(x, descending=True),
        jnp.argmax(x),
        jnp.argmin(x),
        jnp.nanargmax(x),
        lax.sort((ties, x, jnp.arange(11)), num_keys=2),
        jnp.sort(rows, axis=0),
        jnp.argsort(ties > 0),
        lax.top_k(x, 5),
        lax.top_k(rows, 2, axis=0),
        lax.approx_min_k(rows.astype(jnp.float32), 3),
        jnp.unique(ties, size=4, fill_value=-1),
        jnp.nonzero(ties, size=5),
    )


@program(normal(4, 7, 3), integers(-9, 9, 4, 5), normal(4, 5, 3))
def indexing(x: Array, indices: Array, updates: Array) -> Tree:
    return (
        jax.vmap(lambda rows, i: rows[i])(x, indices),
        jax.vmap(lambda rows, i: lax.dynamic_slice(rows, (i[0], i[1]), (3, 2)))(x, indices),
        jax.vmap(lambda rows, i, u: rows.at[i].add(u).at[i].min(u).at[i].multiply(u))(x, indices, updates),
        x.at[indices, :, indices % 3].get(mode="fill"),
        x.at[:, indices[0]].apply(jnp.sin),
        x.at[:, indices[0]].subtract(updates),
        x.at[::2, 1:6:3].set(1),
    )


@program(normal(2, 5, 5, dtype=np.float64), normal(2, 5, 5, dtype=np.float64), x64=True)
def factorizations(a: Array, b: Array) -> Tree:
    flags = [
        dict(zip(("left_side", "lower", "transpose_a", "unit_diagonal"), values, strict=True))
        for values in itertools.product((False, True), repeat=4)
    ]
    return (
        [lax.linalg.triangular_solve(a, b, **options) for options in flags],
        [lax.linalg.triangular_solve(a[0], b[0], **options) for options in flags[::3]],
        lax.linalg.lu(a[:, :3]),
        lax.linalg.lu(a[:, :, :3]),
        jnp.linalg.inv(a),
        jnp.linalg.det(a.at[0, 1].set(0)),
        jnp.linalg.cholesky(a @ a.mT),
        jnp.linalg.cholesky(a),
        jax.scipy.linalg.expm(a[0]),
    )


@program(normal(2, 7, 7, dtype=np.float64), normal(2, 7, 4, dtype=np.float64), x64=True)
def decompositions(a: Array, b: Array) -> Tree:
    values, vectors = jnp.linalg.eigh(a)
    left, singular_values, right = jnp.linalg.svd(b.mT)
    return (
        [jnp.linalg.qr(x, mode) for x in (a, b, b.mT) for mode in ("reduced", "complete")],
        values,
        abs(vectors),
        jnp.linalg.eigvalsh(a, UPLO="U", symmetrize_input=False),
        abs(left),
        singular_values,
        abs(right[:, :4]),
        jnp.linalg.svdvals(b),
        jnp.linalg.pinv(b),
        jnp.linalg.lstsq(b[0], a[0])[0],
        lax.linalg.tridiagonal_solve(a[:, 0].at[:, 0].set(0), a[:, 1], a[:, 2].at[:, -1].set(0), b),
    )


@program(integers(0, 2**62, 2, dtype=np.uint64), key(5, "rbg"), x64=True)
def bit_generators(state: Array, rng: Array) -> Tree:
    algorithms = (
        lax.RandomAlgorithm.RNG_THREE_FRY,
        lax.RandomAlgorithm.RNG_PHILOX,
        lax.RandomAlgorithm.RNG_DEFAULT,
    )
    cases = itertools.product(((), (3, 4), (3, 5, 1)), (np.uint8, np.uint32, np.uint64), algorithms)
    return [lax.rng_bit_generator(state, *case) for case in cases], jax.random.normal(rng, (7,))


@program(key(6))
def distributions(rng: Array) -> Tree:
    return (
        jax.random.gamma(rng, 0.7, (5,)),
        jax.random.poisson(rng, 3.0, (5,)),
        jax.random.randint(rng, (5,), -3, 9),
        jax.random.uniform(rng, (5,), jnp.bfloat16),
        jax.random.choice(rng, 9, (4,), replace=False),
    )


@program(np.linspace(0.03, 0.97, 13, dtype=np.float32))
def special_functions(x: Array) -> Tree:
    special = jax.scipy.special
    return (
        special.erfinv(2 * x - 1),
        special.digamma(9 * x - 4),
        special.polygamma(2, 5 * x),
        special.zeta(1.5 + x, x),
        special.i0e(50 * x),
        special.i1e(50 * x - 20),
        special.gammainc(3 * x, x),
        special.ndtri(x),
        special.erfc(x),
        jnp.arccos(x),
        jnp.arcsinh(x),
        jnp.cosh(x),
        jnp.arctanh(x),
        jnp.nextafter(x, 0.5) - x,
    )


@program(integers(-(2**31), 2**31, 3, 4), integers(0, 40, 3, 4), AWKWARD)
def bits(x: Array, small: Array, floats: Array) -> Tree:
    return (
        x**small,
        x >> small,
        x // (small - 20),
        lax.clz(x),
        lax.population_count(x),
        lax.mulhi(x, x[::-1]),
        x.view(jnp.uint8),
        x.astype(jnp.int16).view(jnp.uint32),
        lax.reduce(x, 0, lax.bitwise_xor, (1,)),
        lax.reduce_precision(floats * 1e4, 5, 3),
        floats.astype(jnp.int8),
        jnp.packbits(x > 0),
    )


@program(normal(8))
def one_device_mesh(x: Array) -> Tree:
    mesh = jax.make_mesh((1,), ("data",), axis_types=(jax.sharding.AxisType.Auto,))
    split = jax.P("data")
    x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, split))
    return jax.shard_map(
        lambda part: lax.psum(part * 2, "data"), mesh=mesh, in_specs=split, out_specs=jax.P()
    )(x)
