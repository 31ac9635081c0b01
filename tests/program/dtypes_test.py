"""Every element type, in and out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.parity import npy_files, reference
from jax_to_ir.signature import dtypes
from jax_to_ir.signature.shapes import ArraySpec
from tests.support.driver import assert_same

NOT_IN_TENSORFLOW = {"s2", "s4", "u2", "u4", "f4e2m1fn", "f8e3m4", "f8e4m3", "f8e8m0fnu"}
NAMES = [name for name in dtypes.NUMPY_NAMES if name not in dtypes.UNSUPPORTED]
SMALL = [name for name in NAMES if dtypes.to_numpy(name).itemsize <= 2]
SMALL_FLOATS = [name for name in SMALL if jnp.issubdtype(dtypes.to_numpy(name), jnp.floating)]


def every_value(name):
    dtype = dtypes.to_numpy(name)
    if name == "pred":
        return np.array([True, False, True])
    if jnp.issubdtype(dtype, jnp.integer):
        info = jnp.iinfo(dtype)
        return np.arange(int(info.min), int(info.max) + 1).astype(dtype)
    return np.arange(2 ** jnp.finfo(dtype).bits).astype(f"u{dtype.itemsize}").view(dtype)


@pytest.mark.parametrize("name", NAMES)
def test_each_type_in_and_out(driver, format, name):
    wide = np.complex64 if name.startswith("c") else np.float32

    def fn(x, y):
        return x, y.T, x.astype(wide) * 3 + y.astype(wide)

    rng = np.random.default_rng(1)
    inputs = {key: reference.random_array(rng, ArraySpec(name, (3, 5))) for key in "xy"}
    with jax.enable_x64(name in dtypes.NARROWED):
        if format == "TF" and name in NOT_IN_TENSORFLOW:
            with pytest.raises(UserError, match=f"TensorFlow cannot pass {name}"):
                driver.check(fn, inputs, format)
        else:
            assert driver.check(fn, inputs, format).manifest["inputs"][0]["dtype"] == name


@pytest.mark.parametrize("name", dtypes.UNSUPPORTED)
def test_one_bit_integers_are_refused(driver, name):
    with pytest.raises(UserError, match="no 1-bit integer"):
        driver.build(lambda x: x, {"x": f"{name}[8]"})


@pytest.mark.parametrize("name", SMALL)
def test_every_value_of_a_small_type_survives(driver, name):
    values = every_value(name)
    built = driver.build(lambda x: x, {"x": values})
    assert_same(driver.run(built, {"x": values}), values, tolerance=0)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_floats_round_to_nearest_even(driver, name):
    values = npy_files.widen(every_value(name)).astype(np.float64)
    exact = np.unique(values[np.isfinite(values)])
    if name == "f8e8m0fnu":
        exact = exact[1:]  # The lowest is a subnormal f32, which ml_dtypes rounds its own way.
    between = [exact[:-1] + share * np.diff(exact) for share in (0.25, 0.5, 0.75)]
    given = np.concatenate(between).astype(np.float32)
    built = driver.build(lambda x: x, {"x": f"{name}[{given.size}]"})
    assert_same(driver.run(built, {"x": given}), given.astype(dtypes.to_numpy(name)), tolerance=0)


@pytest.mark.parametrize("spelling", dtypes.KEYS)
def test_typed_keys(driver, format, spelling):
    def fn(key):
        following, used = jax.random.split(key)
        return {"key": following, "draw": jax.random.normal(used, (5,))}

    implementation, words = dtypes.KEYS[spelling]
    key = jax.random.key(42, impl=implementation)
    built = driver.build(fn, {"key": f"{spelling}[]"}, format, trial_compile=False)
    assert built.manifest["inputs"] == [
        {"name": "key", "dtype": "u32", "shape": [words], "prng_key": implementation}
    ]
    assert_same(driver.run(built, {"key": key}), jax.jit(fn)(key))


def test_x64_keeps_precision(driver, format, x64):
    def fn(x, n):
        return jax.lax.optimization_barrier(x + 1e-10) - x, n + 1

    built = driver.check(fn, {"x": np.float64(1), "n": np.int64(2**62 + 1)}, format, tolerance=0)
    out = driver.command(built.binary, "x=1", f"n={2**62 + 1}").out
    assert out == f"out.0: f64[] = {(1 + 1e-10) - 1!r}\nout.1: s64[] = {2**62 + 2}\n"


@pytest.mark.parametrize("name", dtypes.NARROWED)
def test_a_64_bit_shape_needs_x64(driver, name):
    with pytest.raises(UserError, match=rf"x is {name}\[\].*x64 = True"):
        driver.build(lambda x: x, {"x": f"{name}[]"})


def test_a_64_bit_type_in_the_function_needs_x64(driver):
    def fn(x):
        return x.astype(jnp.float64) + 1

    line = fn.__code__.co_firstlineno + 1
    with pytest.raises(UserError, match=rf"dtypes_test.py:{line}: .*float64.*x64 = True"):
        driver.build(fn, {"x": "f32[]"})


def test_the_gradient_of_an_integer(driver):
    gradient = jax.grad(lambda x, n: x * x * n, argnums=(0, 1), allow_int=True)
    built = driver.build(gradient, {"x": "f32[]", "n": "s32[]"})
    reply = driver.command(built.binary, "x=3", "n=2")
    assert reply.out == "out.0: f32[] = 12\nout.1: pred[] = false\n"


def test_nan_and_subnormals_behave_as_in_jax(driver, format):
    def fn(x, y):
        return jnp.maximum(x, y), jnp.minimum(y, x), jnp.max(x), x * y

    x = np.array([np.nan, 1, 1e-30, -np.inf], np.float32)
    y = np.array([1, np.nan, 1e-10, 2], np.float32)
    driver.check(fn, {"x": x, "y": y}, format, tolerance=0)
