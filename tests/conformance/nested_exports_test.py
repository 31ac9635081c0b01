"""Functions that call what jax.export made."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.conformance.coverage import X, check, jitted, refusal
from tests.support.driver import FORMATS, assert_same


def exported(function, shape="b, 4", constraints=(), **options):
    sizes = jax.export.symbolic_shape(shape, constraints=constraints)
    made = jax.export.export(jax.jit(function), **options)(jax.ShapeDtypeStruct(sizes, "f"))
    return jax.export.deserialize(made.serialize())


def by_size(x):
    """Uses each operation that has a form of its own for open sizes."""
    b = x.shape[0]
    window = lax.reduce_window(x, 0.0, lax.add, (b, 2), (1, 1), "VALID")
    return {
        "broadcast": 2 * x + b,
        "conv": lax.conv(x[None, None], x[None, None], (1, 1), "SAME"),
        "erf": jax.scipy.special.erf(x) + jnp.arcsin(x),
        "gather": x[jnp.arange(b)[::-1], 1:],
        "linalg": jnp.linalg.cholesky(x @ x.T + jnp.eye(b)),
        "loop": lax.scan(lambda total, row: (total + row, total), x[0], x),
        "pad": jnp.pad(x.reshape(-1), (b, 1))[1:],
        "random": jax.random.bits(jax.random.key(1, impl="rbg"), (b,)),
        "top_k": (lax.top_k(x.T, b), lax.top_k(x, 2), lax.approx_max_k(x.T, b)),
        "window": window,
    }


def test_open_sizes_take_the_callers(driver):
    inner = exported(by_size)

    def fn(x):
        return inner.call(x), inner.call(x[:3])["broadcast"]

    check(driver, fn, (jitted(by_size), 2 * X[:3] + 3), FORMATS, tolerance=1e-5)


@pytest.mark.parametrize("format", ["STABLEHLO", "TF"])
def test_open_sizes_on_both_sides(driver, format):
    inner = exported(lambda x: lax.top_k(2 * x.T + x.shape[0], x.shape[0])[0])
    built = driver.build(lambda x: inner.call(jnp.tile(x, (2, 1))), {"x": "f32[n,4]"}, format)
    expected = -np.sort(-(2 * np.tile(X[:2], (2, 1)).T + 4))
    assert_same(driver.run(built, {"x": X[:2]}), expected)


def test_two_levels_in_a_loop_with_donation(driver):
    first = exported(lambda x: x * x.shape[0])
    second = exported(lambda x: first.call(jnp.concatenate([x, x]))[: x.shape[0]])
    step = jax.jit(lambda x: lax.fori_loop(0, 2, lambda _, y: second.call(y), x), donate_argnums=0)
    built = driver.build(lambda x: step(x), {"x": "f32[4,4]"}, "NATIVE")
    assert built.manifest["inputs"][0]["aliases"] == "out"
    assert_same(driver.run(built, {"x": X}), 64 * X)


def test_an_export_for_several_platforms(driver):
    def solve(x):
        return jnp.linalg.solve(x + jnp.eye(4), x[0])

    both = exported(solve, "4, 4", platforms=["cuda", "cpu"])
    built = driver.build(lambda x: both.call(x), {"x": "f32[4,4]"})
    assert_same(driver.run(built, {"x": X}), solve(X), 1e-5)


def test_a_caller_for_several_platforms(driver):
    both = exported(lambda x: 2 * x + x.shape[0], platforms=["cpu", "cuda"])
    options = {"format": "STABLEHLO", "platforms": ["cuda", "cpu"]}
    built = driver.build(lambda x: both.call(x), {"x": "f32[4,4]"}, **options)
    assert_same(driver.run(built, {"x": X}), 2 * X + 4)


def test_a_broken_constraint_fails_the_build(driver):
    large = exported(lambda x: x[4], constraints=["b >= 5"])
    assert "constraint b >= 5" in refusal(driver, lambda x: large.call(x))
