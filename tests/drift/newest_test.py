"""What the newest JAX has operations for, and the pinned XLA has not."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


@pytest.fixture(params=["HLO", "NATIVE", "lowered text"])
def run(request, driver, tmp_path):
    def result(fn, *operands):
        if request.param != "lowered text":
            inputs = {"operands": operands}
            built = driver.build(lambda operands: fn(*operands), inputs, request.param)
            return driver.run(built, inputs)["out"]
        (path := tmp_path / "f.mlir").write_text(
            jax.jit(fn).lower(*operands).as_text(debug_info=True)
        )
        inputs = driver.assignments({f"arg{i}": each for i, each in enumerate(operands)})
        reply = driver.command(path, *inputs, f"--output_dir={tmp_path}")
        assert reply.status == 0, reply.error
        return np.load(next(tmp_path.glob("*.npy")))

    return result


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fma_rounds_once(run, x64, dtype):
    a, b, c = RNG.normal(size=(3, 1000)).astype(dtype)
    c[:500] = -(a * b)[:500]
    a[-4:] = np.inf, np.nan, 0, np.finfo(dtype).max
    np.testing.assert_array_equal(run(lax.fma, a, b, c), jax.jit(lax.fma)(a, b, c))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_powers_of_two(run, x64, dtype):
    whole = np.arange(-126, 128, dtype=dtype)
    np.testing.assert_array_equal(run(jnp.exp2, whole), 2**whole)
    np.testing.assert_array_equal(run(jnp.log2, np.float32(2) ** whole.astype("f4")), whole)
    x = np.concatenate([RNG.uniform(-120, 127.9, 1000), [np.inf, -np.inf, np.nan, 0, 1e4, -1e4]])
    x, tolerance = x.astype(dtype), 4 * np.finfo(dtype).eps
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run(jnp.exp2, x), np.exp2(x), tolerance)
        np.testing.assert_allclose(run(jnp.log2, x), np.log2(x), tolerance)


def test_normal_draws(run):
    def draw(key):
        return jax.random.normal(jax.random.wrap_key_data(key), [100])

    key = np.uint32([1, 2])
    assert_same({"out": run(draw, key)}, draw(key))
