"""The runtime's own eigh and svd, which targets without OpenBLAS use."""

import dataclasses

import jax
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native import targets
from jax_to_ir.native.plan import steps
from tests.support import marks
from tests.support.driver import assert_same, widened

WITHOUT_OPENBLAS = dataclasses.replace(targets.DEFAULT, has_openblas=False)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normal(rng, dtype, *shape):
    imaginary = 1j * rng.normal(size=shape) if dtype.startswith("c") else 0
    return (rng.normal(size=shape) + imaginary).astype(dtype)


def adjoint(a):
    return a.conj().mT


def eigh(a, lower=True):
    return lax.linalg.eigh(a, lower=lower, symmetrize_input=False)


def run(driver, fn, inputs):
    """The outputs by name."""
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", cpu=WITHOUT_OPENBLAS)
    assert built.plan.steps_of(steps.Eigh | steps.Svd) and not built.plan.steps_of(steps.FfiCall)
    return driver.run(built, inputs)


def results(driver, fn, inputs):
    """Ours and jax.jit's, as the same pytree."""
    expected = jax.tree.map(np.asarray, jax.jit(fn)(**inputs))
    ours = run(driver, fn, inputs).values()
    return jax.tree.unflatten(jax.tree.structure(expected), ours), expected


@pytest.mark.parametrize("dtype", ["f4", marks.extended("c8")])
def test_every_mode_matches_jax_with_its_signs(driver, rng, dtype):
    # Tall and wide, on both sides of the ratios at which LAPACK starts with a QR factorization.
    shapes = [(1, 1), (1, 3), (2, 2), (4, 3), (3, 4), (7, 3), (3, 7), (8, 5), (5, 9), (0, 3)]

    def fn(a):
        squares = [eigh(a[:, :n, :n], lower) for n in (0, 1, 2, 5) for lower in (True, False)]
        modes = [
            {"compute_uv": False},
            {"full_matrices": False},
            {"algorithm": lax.linalg.SvdAlgorithm.QR},
        ]
        return (
            squares,
            [lax.linalg.svd(a[:, :m, :n]) for m, n in shapes],
            [lax.linalg.svd(a[:, :m, :n], **mode) for m, n in ((8, 5), (1, 3)) for mode in modes],
            eigh(a[:0]),
        )

    inputs = {"a": normal(rng, dtype, 2, 9, 9)}
    assert_same(run(driver, fn, inputs), jax.jit(fn)(**inputs), tolerance=1e-5)


def test_most_matrices_get_jaxs_signs(driver, x64, rng):
    def fn(matrices):
        return [(eigh(a)[0], eigh(a, False)[0], lax.linalg.svd(a)[0]) for a in matrices]

    # LAPACK halves a matrix until it has at most 25 rows.
    sizes = [(100, 10, 10), (20, 26, 26), (10, 55, 55)]
    matrices = [normal(rng, dtype, *size) for dtype in ("f4", "c16") for size in sizes]
    ours, expected = map(jax.tree.leaves, results(driver, fn, {"matrices": matrices}))
    for vectors, wanted in zip(ours, expected, strict=True):
        assert (np.abs(vectors - wanted).max((1, 2)) < 1e-2).mean() >= 0.9


def hard_matrices(rng, dtype, n):
    a = normal(rng, dtype, n, n)
    unitary, _ = np.linalg.qr(a)
    limits = np.finfo(dtype)
    grades = np.geomspace(1, limits.tiny**0.4, n)
    neighbours = np.eye(n, k=1) + np.eye(n, k=-1)
    matrices = [
        a,
        a * (limits.max / 64 / n),
        a * (limits.tiny / limits.eps),
        a * grades * grades[:, None],
        a[:, :2] @ a[:2],
        unitary * rng.integers(-1, 3, n) @ adjoint(unitary),
        np.diag(abs(np.arange(n) - n // 2)) + neighbours,  # Wilkinson's, with very close pairs.
        np.eye(n)[rng.permutation(n)],
        np.eye(n, k=1),
        np.ones((n, n)),
        np.zeros((n, n)),
    ]
    return np.stack(matrices).astype(dtype)


def errors(a, left, values, right):
    """For each matrix, the residual and the loss of orthogonality, which no choice of signs or of
    a basis affects."""
    a, left, values, right = (x.astype(np.clongdouble) for x in (a, left, values, right))
    k = values.shape[-1]
    residual = np.abs(left[..., :k] * values[:, None] @ right[:, :k] - a).max((1, 2))
    size = np.abs(a).max((1, 2))
    products = (adjoint(left) @ left, right @ adjoint(right))
    skew = [np.abs(product - np.eye(product.shape[-1])).max((1, 2)) for product in products]
    return np.maximum.reduce([residual / np.where(size, size, 1), *skew])


@pytest.mark.parametrize("dtype", ["f4", marks.extended("c8"), marks.extended("f8"), "c16"])
def test_hard_matrices_are_as_accurate_as_with_jax(driver, x64, rng, dtype):
    def fn(hermitian, general):
        return [eigh(a) for a in hermitian], [lax.linalg.svd(a) for a in general]

    small, large = hard_matrices(rng, dtype, 7), hard_matrices(rng, dtype, 60)
    hermitian = [a / 2 + adjoint(a) / 2 for a in (small, large)]
    general = [small, large[:, :53], large[..., :28]]

    def all_errors(eighs, svds):
        assert all((np.diff(w) >= 0).all() for _, w in eighs)
        assert all((np.diff(s) <= 0).all() and (s >= 0).all() for _, s, _ in svds)
        factors = [(v, w, adjoint(v)) for v, w in eighs] + svds
        return np.array([errors(a, *f) for a, f in zip(hermitian + general, factors, strict=True)])

    both = results(driver, fn, {"hermitian": hermitian, "general": general})
    ours, jaxs = (all_errors(*result) for result in both)
    # In 64 bits, both compute in the same precision, so either can be the luckier.
    factor = 1 if dtype in ("f4", "c8") else 4
    assert (ours.max(1) <= factor * jaxs.max(1)).all()


def test_singular_values_alone_are_correctly_rounded(driver, rng):
    a = normal(rng, "f4", 3, 40, 31)
    (ours,) = run(driver, lambda a: lax.linalg.svd(a, compute_uv=False), {"a": a}).values()
    np.testing.assert_allclose(ours, np.linalg.svd(widened(a), compute_uv=False), 2.0**-24)


def test_a_matrix_that_is_not_finite_gives_nans(driver, rng):
    a = normal(rng, "c8", 5, 6, 6)
    a[0, 3, 1], a[1, 2, 2], a[2, 5, 0] = np.nan, np.inf, complex(1, -np.inf)
    a[3, 1, 3] = np.nan  # In the triangle that eigh does not read.

    def fn(a):
        return eigh(a), eigh(a[:, 2:3, 2:3]), lax.linalg.svd(a)

    v, w, *of_one_element, u, s, vt = run(driver, fn, {"a": a}).values()
    np.testing.assert_equal(of_one_element, list(map(np.asarray, eigh(a[:, 2:3, 2:3]))))
    np.testing.assert_allclose(w, eigh(a)[1], atol=1e-5)
    # Given an infinity, jax.jit's eigh leaves finite vectors, and its svd may never return.
    for ours, wanted in zip((v, w, u, s, vt), (*eigh(a[3:]), *lax.linalg.svd(a[4:])), strict=True):
        assert np.isnan(ours[: -len(wanted)]).all()
        np.testing.assert_allclose(ours[-len(wanted) :], wanted, atol=1e-5, equal_nan=False)


def test_a_target_with_openblas_still_calls_it(driver, rng):
    plan = driver.compile(driver.export(lambda a: eigh(a), {"a": normal(rng, "f4", 3, 3)})).plan
    assert [call.target for call in plan.steps_of(steps.FfiCall)] == ["lapack_ssyevd_ffi"]
