"""Factorizations and solves, for which the peers call LAPACK."""

import numpy as np

from arrays import Inputs
from frameworks import jax, jnp, torch
from workload import Array, Arrays, Outputs, workload


def _positive_definite(r: Inputs, n: int, *batch: int) -> np.ndarray:
    noise = r.weight(*batch, n, n)
    return (noise + noise.mT) / 2 + 3 * np.eye(n, dtype=np.float32)


@workload(n=256)
def cholesky(r: Inputs, n: int) -> Arrays:
    return [_positive_definite(r, n)]


@workload(n=700)
def cholesky_f64(r: Inputs, n: int) -> Arrays:
    return [_positive_definite(r, n).astype(np.float64)]


@workload(batch=500)
def small_choleskys(r: Inputs, batch: int) -> Arrays:
    return [_positive_definite(r, 12, batch)]


@cholesky.in_jax
@cholesky_f64.in_jax
@small_choleskys.in_jax
def _(a: Array) -> Outputs:
    return (jnp.linalg.cholesky(a),)


@cholesky.in_torch
@cholesky_f64.in_torch
@small_choleskys.in_torch
def _(a: Array) -> Outputs:
    return (torch.linalg.cholesky(a),)


@workload(n=256, columns=256)
def triangular_solve(r: Inputs, n: int, columns: int) -> Arrays:
    return [_positive_definite(r, n), r.normal(n, columns)]


@triangular_solve.in_jax
def _(a: Array, b: Array) -> Outputs:
    return (jax.scipy.linalg.solve_triangular(a, b, lower=True),)


@triangular_solve.in_torch
def _(a: Array, b: Array) -> Outputs:
    return (torch.linalg.solve_triangular(a, b, upper=False),)


@workload(n=256)
def solve(r: Inputs, n: int) -> Arrays:
    # The rows are shuffled, so that pivoting has work to do.
    return [_positive_definite(r, n)[r.normal(n).argsort()], r.normal(n)]


@workload(n=600, columns=100)
def solve_many(r: Inputs, n: int, columns: int) -> Arrays:
    return [solve.make_inputs(r, n)[0], r.normal(n, columns)]


@solve.in_jax
@solve_many.in_jax
def _(a: Array, b: Array) -> Outputs:
    return (jnp.linalg.solve(a, b),)


@solve.in_torch
@solve_many.in_torch
def _(a: Array, b: Array) -> Outputs:
    return (torch.linalg.solve(a, b),)


@workload(m=400, n=200)
def qr(r: Inputs, m: int, n: int) -> Arrays:
    return [r.normal(m, n)]


@qr.in_jax
def _(a: Array) -> Outputs:
    return tuple(jnp.linalg.qr(a))


@qr.in_torch
def _(a: Array) -> Outputs:
    return tuple(torch.linalg.qr(a))


# Vectors have either sign, so the next workloads give a product of them.
@workload(n=256)
def eigh(r: Inputs, n: int) -> Arrays:
    return [_positive_definite(r, n)]


@workload(n=800)
def large_eigh(r: Inputs, n: int) -> Arrays:
    return [_positive_definite(r, n)]


@workload(batch=1000)
def small_eighs(r: Inputs, batch: int) -> Arrays:
    return [_positive_definite(r, 3, batch)]


@eigh.in_jax
@large_eigh.in_jax
@small_eighs.in_jax
def _(a: Array) -> Outputs:
    values, vectors = jnp.linalg.eigh(a)
    return values, vectors * values[..., None, :] @ vectors.mT


@eigh.in_torch
@large_eigh.in_torch
@small_eighs.in_torch
def _(a: Array) -> Outputs:
    values, vectors = torch.linalg.eigh(a)
    return values, vectors * values[..., None, :] @ vectors.mT


@workload(m=300, n=200)
def svd(r: Inputs, m: int, n: int) -> Arrays:
    return [r.normal(m, n)]


@svd.in_jax
def _(a: Array) -> Outputs:
    left, values, right = jnp.linalg.svd(a, full_matrices=False)
    return values, left @ right


@svd.in_torch
def _(a: Array) -> Outputs:
    left, values, right = torch.linalg.svd(a, full_matrices=False)
    return values, left @ right
