"""Small functions of a batch, which runs across the vector lanes, and sorts by one key."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from tests.native.instruction_sets import TARGETS
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def build(driver, fn, inputs, kind=steps.InLanes, **target):
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", **target)
    assert built.plan.steps_of(kind)
    return built


@pytest.mark.parametrize("target", TARGETS)
def test_solves_with_any_batch_axis(driver, target):
    def solve(a, b, scale):
        return jnp.linalg.solve(a, b * scale), b.sum() > 0

    a = np.stack([RNG.permutation(normal(6, 6) + 8 * np.eye(6, dtype="f4")) for _ in range(1001)])
    inputs = {"a": a, "b": normal(6, 1001), "scale": normal(6)}
    fn = lambda a, b, scale: jax.vmap(solve, (0, 1, None))(a, b, scale)  # noqa: E731
    built = build(driver, fn, inputs, **target)
    assert not built.plan.steps_of(steps.Factorization)
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 1e-5)


def test_a_hessian_skips_its_zeros_and_keeps_its_nans(driver):
    def fn(x):
        return jax.vmap(jax.hessian(lambda x: (jnp.sin(x[:2]) * x[2:4] * x[4]).sum()))(x)

    inputs = {"x": normal(50, 5)}
    built = build(driver, fn, inputs, threads=2)
    assert any(each.guards_held for each in built.plan.steps_of(steps.InLanes))
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 1e-5)
    inputs["x"][49, 4] = np.inf
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_sines_and_cosines_of_any_float(driver, target):
    anywhere = RNG.integers(1 << 32, size=200_000, dtype=np.uint32).view("f4")
    # The last is the float that comes closest to a multiple of pi / 2.
    special = np.float32([0, -0.0, np.inf, -np.inf, 3.4028235e38, 16367173 * 2.0**72])
    x = np.concatenate([special, anywhere, np.arange(20_000, dtype="f4") * np.float32(np.pi / 2)])
    built = build(driver, lambda x: (jnp.sin(x), jnp.cos(x)), {"x": x}, **target)
    for ours, function in zip(driver.run(built, {"x": x}).values(), (np.sin, np.cos), strict=True):
        with np.errstate(invalid="ignore"):
            exact = function(x.astype("f8"))
        np.testing.assert_allclose(ours, exact, rtol=2 * 2.0**-23, atol=1.2e-38)
        assert np.signbit(ours[:2]).tolist() == np.signbit(exact[:2]).tolist()


def test_a_radix_sort_is_stable_and_orders_special_values_as_jax_does(driver):
    def fn(arrays, others):
        both_ways = [jnp.argsort(x, 1, descending=down) for x in arrays for down in (False, True)]
        return both_ways, jnp.sort(arrays[0][:, :40], 1), lax.sort((arrays[0], *others), 1)

    x = np.round(4 * normal(2, 700, 3)) / 4
    x[:, :12, 0] = [np.nan, -np.nan, np.inf, -np.inf, 0, -0.0] * 2
    x[1, :, 1] = normal(700) * 1e20
    whole = RNG.integers(-(1 << 31), 1 << 31, x.shape)
    arrays = [x, x.astype(jnp.bfloat16), x.clip(-9, 9).astype("f2"), x > 0]
    arrays += [whole.astype(dtype) for dtype in ("i4", "u4", "i1", "u2")]
    inputs = {"arrays": arrays, "others": [whole.astype(dtype) for dtype in ("i1", "i2", "c8")]}
    built = build(driver, fn, inputs, steps.RadixSort)
    assert not built.plan.steps_of(steps.Sort)
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 0)
