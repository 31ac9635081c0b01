"""Small functions as straight-line code, through the real C++ path."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import Settings
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)
BANDED = (np.eye(12) + np.eye(12, k=3) / 4).astype("f4")


def normal(*shape, dtype="f4"):
    return RNG.normal(size=shape).astype(dtype)


def merged(driver, fn, inputs, tolerance=1e-5, **options):
    """The library, of which nothing is left to XLA's kernels."""
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", **options)
    assert {type(step) for step in built.plan.steps()} - {steps.CountedLoop, steps.Copy} == {
        steps.StraightLine
    }
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), tolerance)
    return built


def dynamics(x):
    for _ in range(2):
        position, velocity, spin = x[:3], x[3:6], x[6:]
        pull = -position / (1 + position @ position) + jnp.cross(spin, velocity) * jnp.sin(x[0])
        x += 0.1 * jnp.concatenate([velocity, pull, jnp.cross(spin, spin * np.float32([1, 2, 3]))])
    return x


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v3"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_derivatives_become_one_function(driver, x64, cpu, dtype):
    def fn(x):
        return (
            jax.jacfwd(dynamics)(x),
            jax.jacrev(dynamics)(x + 1),
            jax.hessian(lambda y: dynamics(y) @ y)(x),
        )

    built = merged(
        driver, fn, {"x": normal(9, dtype=dtype)}, 1e-5 if dtype == "f4" else 1e-13, cpu=cpu
    )
    (step,) = built.plan.steps()
    stores = step.code.early_stores + step.code.late_stores
    assert (cpu, dtype) == ("x86-64-v2", "f8") or max(store.lanes for store in stores) > 1


def sparse_products(x):
    y = BANDED @ x @ BANDED.T
    return y, 1 / (BANDED @ (x * 2))[::2], jnp.arctan2(y[0] * 0, -1.0)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf, 3e38, -0.0])
def test_skipping_zeros_hides_nothing(driver, special):
    x = normal(12, 12)
    built = merged(driver, sparse_products, {"x": x})
    assert all(step.fallback for step in built.plan.steps_of(steps.StraightLine))
    for place in [(0, 0), (11, 11), (5, 2), (slice(None), 1)]:
        changed = x.copy()
        changed[place] = special
        assert_same(driver.run(built, {"x": changed}), jax.jit(sparse_products)(changed), 1e-5)


def test_a_jacobian_has_the_nans_of_jax(driver):
    fn = lambda x: jax.jacfwd(dynamics)(x)  # noqa: E731
    built = merged(driver, fn, {"x": normal(9)})
    for index in range(9):
        x = np.where(np.arange(9) == index, np.inf, normal(9)).astype("f4")
        np.testing.assert_array_equal(
            np.isnan(driver.run(built, {"x": x})["out"]), np.isnan(jax.jit(fn)(x))
        )


def test_dense_code_has_no_fallback_and_keeps_the_signs_of_zeros(driver):
    def fn(x):
        return (x * BANDED).T[::-1] * BANDED, (BANDED @ x)[1:] * BANDED[1:], (x * BANDED).sum(0)

    x = normal(12, 12)
    built = merged(driver, fn, {"x": x}, settings=Settings({"straight_line": "dense"}))
    assert not any(step.fallback for step in built.plan.steps_of(steps.StraightLine))
    for ours, theirs in zip(driver.run(built, {"x": x}).values(), jax.jit(fn)(x), strict=True):
        np.testing.assert_array_equal(np.signbit(ours), np.signbit(theirs))


@pytest.mark.parametrize("method", ["pos", "gen"])
def test_a_filter_is_one_function_for_each_step(driver, method):
    observation = np.eye(3, 6, dtype="f4")

    def fn(measurements):
        def step(state, measured):
            mean, covariance = (
                BANDED[:6, :6] @ state[0],
                BANDED[:6, :6] @ state[1] @ BANDED[:6, :6].T + jnp.eye(6),
            )
            innovation = observation @ covariance @ observation.T + jnp.eye(3) + 0.5
            gain = jax.scipy.linalg.solve(innovation, observation @ covariance, assume_a=method).T
            mean += gain @ (measured - observation @ mean)
            return (mean, covariance - gain @ observation @ covariance), mean

        return lax.scan(step, (jnp.zeros(6), jnp.eye(6)), measurements)

    (loop,) = merged(driver, fn, {"measurements": normal(80, 3)}, 1e-4).plan.steps_of(
        steps.CountedLoop
    )
    assert len(loop.body) == 1


def test_factorizations_that_pivot_or_fail(driver):
    def fn(a, b):
        solves = [
            lax.linalg.triangular_solve(
                a[0], b, left_side=left, lower=lower, transpose_a=left == lower
            )
            for left in (False, True)
            for lower in (False, True)
        ]
        return lax.linalg.lu(a)[:2], jnp.linalg.cholesky(a), solves

    a = np.stack(
        [normal(4, 4) / 4 + 2 * np.eye(4, dtype="f4"), normal(4, 4), np.ones((4, 4), "f4")]
    )
    merged(driver, fn, {"a": a, "b": normal(4, 4)})


@pytest.mark.parametrize("index", [-9, -1, 0, 2, 9])
def test_indices_that_are_not_constant_or_not_in_range(driver, index):
    def fn(x, table, i):
        y = x * 2
        rows = lax.dynamic_slice(table, (i, i), (2, 3)), lax.dynamic_slice(y, (1, i), (2, 2))
        updated = lax.dynamic_update_slice(y, x[:1, :2], (i, 1)) + 1
        return (
            rows,
            updated,
            y[0][jnp.stack([i, 1, -i])],
            y.at[np.array([0, 0, 7])].add(x[:3]),
            lax.pad(y, 5.0, [(-1, 2, 1), (0, -1, 0)]),
        )

    merged(driver, fn, {"x": normal(4, 5), "table": normal(300, 20), "i": np.int32(index)})


def test_every_elementwise_operation(driver, x64):
    floats = "abs ceil floor round sign sqrt cbrt exp expm1 log log1p tanh"
    floats += " sin cos tan arcsin arccos isfinite"
    pairs = [
        jnp.maximum,
        jnp.minimum,
        jnp.fmod,
        jnp.arctan2,
        lax.pow,
        jnp.copysign,
        jnp.less,
        jnp.not_equal,
    ]
    integer_pairs = [
        lax.shift_left,
        lax.shift_right_logical,
        lax.shift_right_arithmetic,
        lax.max,
        lax.sub,
        lax.lt,
    ]

    def fn(x, i):
        wide, types = x.astype("f8"), ("i1", "u1", "i4", "u4", "i8", "f4", bool)
        results = [getattr(jnp, name)(each) for name in floats.split() for each in (x, wide)]
        results += [
            lax.erf(wide),
            lax.rsqrt(x),
            lax.round(x),
            *(pair(x, x[::-1]) for pair in pairs),
        ]
        results += [each.astype(to) for each in (x * 100, i, x > 0) for to in types]
        return (
            results
            + [f(each, each[::-1]) for f in integer_pairs for each in (i, i.astype("u1"))]
            + [~i, abs(i)]
        )

    x = np.float32([0.3, -0.0, np.nan, np.inf, -2.5, 1.5, -0.7])
    merged(driver, fn, {"x": x, "i": np.int32([3, -200, 32, 0, 7, -(2**31), 31])}, 1e-6)


def test_a_donated_argument_is_read_before_it_is_overwritten(driver):
    @jax.jit(donate_argnames="x")
    def fn(x):
        return (BANDED @ x[::-1]).T @ BANDED + x.sum(0)

    x = normal(12, 12)
    built = driver.build(fn, {"x": x}, "NATIVE")
    assert built.plan.steps_of(steps.StraightLine)
    for value in (x, np.where(x > 2, np.inf, x)):
        assert_same(driver.run(built, {"x": value}), fn(jnp.array(value)), 1e-5)


def test_a_permutation_by_selects_does_not_make_a_pack_of_every_choice(driver):
    """The search for packs once took time and memory exponential in the number of rows."""
    inputs = {"a": normal(20, 20) + 8 * np.eye(20, dtype="f4"), "b": normal(20, 20)}
    built = driver.build(jnp.linalg.solve, inputs, "NATIVE")
    assert_same(driver.run(built, inputs), jnp.linalg.solve(*inputs.values()), 1e-5)
