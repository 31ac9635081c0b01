"""Blocked factorizations, complex matmuls and FFTs, at sizes on both sides of their thresholds."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from tests.native.instruction_sets import TARGETS, check, whole
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)
TOLERANCES = {"f4": 2e-5, "c8": 2e-5, "f8": 1e-12, "c16": 1e-12}


def normal(dtype, *shape):
    parts = RNG.normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if "c" in dtype else parts[0]).astype(dtype)


def compare(driver, fn, inputs, dtype, **target):
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", **target)
    for ours, theirs in zip(
        driver.run(built, inputs).values(), jax.tree.leaves(jax.jit(fn)(**inputs)), strict=True
    ):
        np.testing.assert_allclose(
            ours, theirs, 0, TOLERANCES[dtype] * np.abs(np.nan_to_num(theirs)).max()
        )
    return built.plan


@pytest.mark.parametrize(
    ("dtype", "target"),
    [
        *(pytest.param("f4", *t.values, id=t.id) for t in TARGETS),
        ("f8", {}),
        ("c8", {}),
        ("c16", {}),
    ],
)
def test_blocked_factorizations(driver, x64, dtype, target):
    def fn(a, b):
        square = a[:, :149, :149] / 149 + jnp.eye(149, dtype=dtype)
        solves = [
            lax.linalg.triangular_solve(
                square[0, :70, :70],
                b[:70, :21] if left else b[:21, :70],
                left_side=left,
                lower=lower,
                transpose_a=transpose,
                conjugate_a=left,
                unit_diagonal=lower,
            )
            for left, lower, transpose in itertools.product([False, True], repeat=3)
        ]
        factors = [
            lax.linalg.lu(each[::-1])[:2] for each in (square[0], square[0, :, :40], square[0, :33])
        ]
        qrs = [
            tuple(jnp.linalg.qr(each, "complete")) for each in (square[1], a[0, :, :45], a[0, :37])
        ]
        return (
            jnp.linalg.cholesky(square),
            jnp.linalg.solve(square[0], b[:149, 0]),
            solves,
            factors,
            qrs,
        )

    plan = compare(
        driver, fn, {"a": normal(dtype, 2, 160, 150), "b": normal(dtype, 160, 70)}, dtype, **target
    )
    assert all(step.is_blocked for step in plan.steps_of(steps.Factorization))


def test_a_blocked_factorization_that_fails(driver):
    a = np.stack([np.eye(70, dtype="f4")] * 2)
    a[1, 50, 50] = 0
    check(driver, lambda a: (jnp.linalg.cholesky(a), lax.linalg.lu(a)[:2]), {"a": a})


@pytest.mark.parametrize("target", TARGETS)
def test_complex_matmuls_in_any_layout(driver, x64, target):
    def fn(a, b):
        wide = a.astype("c16") @ b.astype("c16")
        return (
            a @ b,
            a.T @ a,
            b.T @ a.T,
            a[0] @ b,
            a @ b[:, 0],
            wide,
            jnp.einsum("bmk,bkn->bnm", a.reshape(3, 7, -1), b.reshape(-1, 3, 13).swapaxes(0, 1)),
        )

    inputs = {"a": whole(21, 301) + 1j * whole(21, 301), "b": whole(301, 39) + 1j * whole(301, 39)}
    assert len(check(driver, fn, inputs, **target).steps_of(steps.Matmul)) >= 6


@pytest.mark.parametrize(
    ("dtype", "target"),
    [*(pytest.param("c8", *t.values, id=t.id) for t in TARGETS[::2]), ("c16", {})],
)
def test_ffts_of_every_kind_of_length(driver, x64, dtype, target):
    def fn(z):
        results = []
        for lines, n in [
            (1, 1),
            (9, 2),
            (9, 210),
            (5, 121),
            (1, 61),
            (9, 67),
            (3, 134),
            (1, 4096),
            (1, 4099),
        ]:
            part = z[: lines * n].reshape(lines, n)
            results += [
                jnp.fft.fft(part),
                jnp.fft.ifft(part),
                jnp.fft.rfft(part.real),
                jnp.fft.irfft(part[:, : n // 2 + 1], n),
            ]
        for shape in [(2, 3, 67, 10), (2, 5, 4, 9)]:
            block = z[: np.prod(shape)].reshape(shape)
            results += [f(block, axes=(1, 2, 3)) for f in (jnp.fft.fftn, jnp.fft.irfftn)]
            results += [
                jnp.fft.rfftn(block.real, axes=(1, 2, 3)),
                jnp.fft.irfft2(block, (shape[2], 2 * shape[3] - 1)),
            ]
        return results

    plan = compare(driver, fn, {"z": normal(dtype, 4099)}, dtype, **target)
    assert sum(bool(axis.chirp) for step in plan.steps_of(steps.Fft) for axis in step.axes) >= 12


def test_a_nan_stays_in_its_own_line(driver):
    x = normal("f4", 9, 134)
    x[4, 5] = np.nan
    built = driver.build(lambda x: jnp.fft.rfft(x), {"x": x}, "NATIVE")
    ours = driver.run(built, {"x": x})["out"]
    assert np.isnan(ours).all(axis=1).tolist() == [row == 4 for row in range(9)]
    assert_same({"out": np.delete(ours, 4, 0)}, jnp.fft.rfft(np.delete(x, 4, 0)), 1e-4)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_the_cholesky_primitive_leaves_the_upper_triangle_alone(driver, dtype):
    a = (np.cos(np.arange(150 * 150)).reshape(150, 150) + 200 * np.eye(150)).astype(dtype)
    driver.check(lambda a: jax.lax.linalg.cholesky_p.bind(a), {"a": a}, "NATIVE", 1e-5, [False])


def test_the_runtime_reads_a_column_major_result(driver):
    def fn(a, b):
        x = lax.linalg.triangular_solve(a, b, left_side=True, lower=True)
        return a @ x, jax.nn.softmax(x), x.sum(1), jnp.sort(x), jax.nn.softmax(x @ x.T) @ x

    a, b = (np.random.default_rng(0).standard_normal((40, n), np.float32) for n in (40, 130))
    driver.check(fn, {"a": a + 9 * np.eye(40, dtype="f4"), "b": b}, "NATIVE", 1e-5, texts=[False])
