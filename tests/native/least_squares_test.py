"""Least-squares and QR solves need no OpenBLAS, and the build says when something does."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.errors import UserError
from jax_to_ir.native import openblas_note
from jax_to_ir.native.plan import steps
from tests.support import marks
from tests.support.driver import assert_same


def normal(dtype, *shape):
    rng = np.random.default_rng(shape)
    imaginary = 1j * rng.normal(size=shape) if dtype.startswith("c") else 0
    return (rng.normal(size=shape) + imaginary).astype(dtype)


def check_without_openblas(driver, fn, tolerance, **inputs):
    built = driver.build(fn, inputs, "NATIVE")
    assert not built.plan.steps_of(steps.FfiCall) and not openblas_note.note_for("F", built.plan)
    # ormqr briefly writes to its reflectors, so jax.jit can be wrong when it runs two at once.
    reference = fn if "ormqr" in str(jax.make_jaxpr(fn)(**inputs)) else jax.jit(fn)
    assert_same(driver.run(built, inputs), reference(**inputs), tolerance)
    return built


DTYPES = [("f4", 2e-5), ("c16", 1e-13), marks.extended("f8", 1e-13), marks.extended("c8", 2e-5)]


@pytest.mark.parametrize(("dtype", "tolerance"), DTYPES)
def test_q_times_a_matrix_and_pivoted_qr(driver, x64, dtype, tolerance):
    def fn(a, c):
        results = []
        for m, n in ((7, 4), (3, 5), (1, 1)):
            packed, tau = jnp.linalg.qr(a[:, :m, :n], mode="raw")
            for left, transpose in itertools.product((True, False), repeat=2):
                other = c[:, :m] if left else c[:, :m].mT
                results.append(
                    lax.linalg.ormqr(packed.mT, tau, other, left=left, transpose=transpose)
                )
            results.append(lax.linalg.qr(a[:, :m, :n], pivoting=True))
        return results, jax.scipy.linalg.qr_multiply(a[0], c[0].T, pivoting=True)

    built = check_without_openblas(
        driver, fn, tolerance, a=normal(dtype, 2, 7, 5), c=normal(dtype, 2, 7, 2)
    )
    assert {"ormqr", "geqp3"} <= {step.routine for step in built.plan.steps_of(steps.Factorization)}


def test_lstsq_and_pinv_with_their_gradients(driver):
    def fn(a, b):
        def solve(a):
            return jnp.linalg.lstsq(a, b)[0].sum() + jnp.linalg.pinv(a).sum()

        return (
            jnp.linalg.lstsq(a, b),
            jnp.linalg.pinv(a[:, np.array([0, 1, 0])]),
            jnp.linalg.pinv(a.T @ a, hermitian=True),
            lax.map(jax.grad(solve), jnp.stack([a, 2 * a])),
            jax.vmap(jnp.linalg.pinv)(jnp.stack([a.T, a.T + 1])),
        )

    check_without_openblas(driver, fn, 2e-5, a=normal("f4", 9, 4), b=normal("f4", 9))


def test_more_reflectors_than_columns_are_refused(driver):
    with pytest.raises(UserError, match="least_squares_test.py.*ormqr has 3 reflectors"):
        driver.build(
            lambda a, tau: lax.linalg.ormqr(a, tau, a), {"a": "f32[4,2]", "tau": "f32[3]"}, "NATIVE"
        )


def note(driver, fn, shape):
    return openblas_note.note_for("Fit", driver.compile(driver.export(fn, {"a": shape})).plan)


def test_the_note_names_each_routine_and_its_line(driver):
    def fn(a):
        inverse = jnp.linalg.pinv(a)
        return inverse, jax.scipy.linalg.qr(a, pivoting=True)

    text, line = note(driver, fn, "f32[65,65]"), fn.__code__.co_firstlineno
    assert "Fit needs OpenBLAS at run time" in text and text.count("\n") == 1
    assert f"sgesdd at tests/native/least_squares_test.py:{line + 1}" in text
    assert f"sgeqp3 at tests/native/least_squares_test.py:{line + 2}" in text


@pytest.mark.parametrize("order", [1, -1])
def test_vectors_that_the_user_sees_keep_the_signs_of_openblas(driver, order):
    def fn(a):
        users = [lambda: jnp.linalg.lstsq(a, a), lambda: jnp.linalg.svd(a, full_matrices=False)]
        return [user() for user in users[::order]]

    text = note(driver, fn, "f32[5,3]")
    assert "sgesdd" in text and 'lapack = "never"' in text
