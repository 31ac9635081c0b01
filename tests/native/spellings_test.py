"""Programs that resemble a fast path. tests/differential/spellings.py draws more of their kind."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from tests.differential import numpy_models
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def masked_attention(q, k, v):
    i = jnp.arange(len(q))
    return jax.nn.softmax(q @ k.T + (i[:, None] < i) * -jnp.inf) @ v


def masked_root(x, w):
    y = x @ w
    return jnp.sqrt(y) * (y > 0)


def softmax_over(dtype):
    def fn(x):
        exponentials = jnp.exp(x - x.max(-1, keepdims=True))
        return exponentials / exponentials.sum(-1, keepdims=True).astype(dtype)

    return fn


def whole(dtype, *shape):
    limits = jnp.iinfo(dtype)
    return RNG.integers(max(limits.min, -128), min(limits.max, 127) + 1, shape).astype(dtype)


X, W = (whole(jnp.int4, *shape).astype("f4") for shape in [(16, 128), (128, 64)])
CRUMBS = whole(jnp.int2, 512, 256)
SPELLINGS = {
    "mask * -inf": (masked_attention, [normal(32, 16) for _ in "qkv"]),
    "a masked epilogue": (masked_root, [X, W]),
    "a masked sum": (lambda a: (jnp.log(a) * (a > 0)).sum(), [normal(8192)]),
    "factors that cancel": (lambda x, w: (x @ w) * 1e37 * 1e-37, [X, W]),
    "s2": (lambda x, w: x @ w.astype("f4"), [X, whole(jnp.int2, 128, 64)]),
    "u2": (lambda x, w: x @ w.astype("f4"), [X, whole(jnp.uint2, 128, 64)]),
    "embedded s2": (lambda x: x @ jnp.asarray(CRUMBS).astype("f4"), [X.reshape(4, 512)]),
    "bf16": (lambda x, w: (x @ w).astype("f4"), [X.astype(jnp.bfloat16), W.astype(jnp.bfloat16)]),
    "bf16 with a bias": (
        lambda x, w: (x @ w + w[0]).astype("f4"),
        [X.astype(jnp.bfloat16), W.astype(jnp.bfloat16)],
    ),
    "a bf16 vector": (
        lambda x, y, w: [(each @ w).astype("f4").ravel() for each in (x, y)],
        [
            normal(128).astype(jnp.bfloat16),
            normal(1, 1, 128).astype(jnp.bfloat16),
            normal(128, 128).astype(jnp.bfloat16),
        ],
    ),
    "a bf16 sum": (softmax_over(jnp.bfloat16), [normal(16, 64)]),
    "an int32 sum": (softmax_over(jnp.int32), [normal(16, 64)]),
    "wraparound": (
        lambda x, w: x @ (w.astype("i2") + 32700).astype("f4"),
        [X, whole(jnp.int8, 128, 64)],
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_it_is_as_in_jax(driver, name):
    fn, operands = SPELLINGS[name]
    expected, inputs = jax.jit(fn)(*operands), {"operands": operands}
    assert np.isfinite(expected).all()
    built = driver.build(lambda operands: fn(*operands), inputs, "SANITIZED")
    assert_same(driver.run(built, inputs), expected, 1e-5)


def test_an_fft_of_a_prime_length_does_not_overflow_on_the_way(driver):
    inputs = {"x": normal(10_007).astype("c8") * np.float32(1e33)}
    (ours,) = driver.run(driver.build(lambda x: jnp.fft.fft(x), inputs, "NATIVE"), inputs).values()
    expected = np.fft.fft(inputs["x"].astype("c16"))
    np.testing.assert_allclose(ours, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("embed", [True, False])
def test_a_kernel_with_zeros_does_not_read_what_they_hide(driver, tmp_path, embed):
    def fn(params, x):
        layout = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, params["k"], (1, 1), "SAME", None, None, layout)

    dense = RNG.random((3, 3, 16, 16), np.float32)
    causal = dense * (np.arange(9).reshape(3, 3, 1, 1) < 4)
    x = RNG.random((1, 16, 16, 16), np.float32) * (RNG.random((1, 16, 16, 16)) < 0.01)
    x[0, 5, 5] = 1e6
    np.savez(path := tmp_path / "w.npz", k=causal if embed else dense)
    options = {"weights": {"params": str(path)}, "embed_weights": embed}
    built = driver.build(fn, {"x": x}, "NATIVE", **options)
    np.savez(path, k=causal)
    (ours,) = driver.run(built, {"x": x}, *[f"--weights={path}"] * (not embed)).values()
    np.testing.assert_allclose(ours, numpy_models.convolved(x.astype("f8"), causal), 1e-5)


@pytest.mark.parametrize("trips", [(20, 20, 20), (50, 50), (3, 100), (100, 3), (6, 6, 6, 6)])
def test_nested_loops_are_no_larger_than_one_loop_can_be(driver, trips):
    def nest(trips, x):
        if not trips:
            return x * 0.999 + jnp.roll(x, 1) * 0.001
        return lax.fori_loop(0, trips[0], lambda _, x: nest(trips[1:], x), x)

    inputs = {"x": normal(6)}
    built = driver.check(lambda x: nest(trips, x), inputs, "NATIVE", 1e-4, texts=[False])
    assert built.plan.steps_of(steps.CountedLoop)
    assert built.binary.stat().st_size < 150_000
