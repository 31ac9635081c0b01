"""Attention in one pass, and the softmax, through the real C++ path."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

from jax_to_ir.native.plan import steps
from tests.native.instruction_sets import TARGETS
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype("f4")


def check(driver, fn, inputs, count, kind=steps.Attention, tolerance=5e-6, **target):
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", **target)
    assert len(built.plan.steps_of(kind)) == count
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), tolerance)
    return built


def plain(q, k, v, change=lambda scores: scores, **options):
    return jax.nn.softmax(change(q @ k.mT), **options) @ v


@pytest.mark.parametrize("target", TARGETS)
def test_every_option_of_jax_s_attention(driver, target):
    def fn(q, k, v, bias, mask, lengths):
        attend = functools.partial(jax.nn.dot_product_attention, key=k, value=v)
        return [
            attend(q),
            attend(q[:, :, :2] + 1, is_causal=True),
            attend(q + 2, bias=bias, mask=mask),
            attend(q + 3, local_window_size=(20, 3)),
            attend(q + 4, key_value_seq_lengths=lengths),
            attend(q[:, :1], mask=mask[..., :1, :]),
        ]

    inputs = {"q": normal(2, 150, 6, 20), "k": normal(2, 277, 2, 20), "v": normal(2, 277, 2, 20)}
    inputs |= {
        "bias": normal(1, 6, 150, 277),
        "mask": normal(2, 1, 150, 277) > 0,
        "lengths": np.int32([277, 30]),
    }
    check(driver, fn, inputs, 6, **target)


def test_attention_as_people_write_it(driver):
    lower = np.tril(np.ones((70, 70), bool))

    def fn(q, k, v):
        repeated = [jnp.repeat(each[:2], 2, axis=0) for each in (k, v)]
        scores = jnp.einsum("hkd,hqd->hkq", k, q + 1)
        weights = jnp.exp(scores - scores.max(1, keepdims=True))
        return [
            plain(q[0], k[0], v[0]),
            plain(
                q, *repeated, lambda scores: jnp.where(lower, 30 * jnp.tanh(scores / 30), -jnp.inf)
            ),
            jax.vmap(plain, (0, None, None))(q + 2, k[0], v[0]),
            jnp.einsum("hkq,hkd->dqh", weights / weights.sum(1, keepdims=True), v),
        ]

    check(driver, fn, {"q": normal(4, 70, 9), "k": normal(4, 70, 9), "v": normal(4, 70, 13)}, 4)


@pytest.mark.parametrize("queries", [2, 200])
def test_masks_keep_jax_s_nans_and_zeros(driver, queries):
    q, k, v = normal(4, queries, 8), normal(4, 300, 8), normal(4, 300, 8)
    # The value is hidden from most queries, and the key from all.
    v[1, 190, 2], k[2, 280, 0], q[3, 1, 0] = np.inf, np.nan, np.nan

    def fn(q, k, v):
        before = jnp.arange(300) < jnp.arange(queries)[:, None]  # The first query has no key.
        fills = [
            functools.partial(lambda fill, s: jnp.where(before, s, fill), f)
            for f in (-1e9, -jnp.inf)
        ]
        masked = [plain(q + i, k, v, fill) for i, fill in enumerate(fills)]
        return (
            masked,
            plain(q + 2, k, v, where=before),
            plain(q + 3, k, v, lambda s: s - jnp.inf, where=before),
        )

    check(driver, fn, {"q": q, "k": k, "v": v}, 4, tolerance=1e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_the_unused_part_of_a_cache_is_not_read(driver, target):
    def fn(q, caches, used):
        visible = (jnp.arange(1100) >= 7) & (jnp.arange(1100) < used[:, None, None, None])
        return [
            jax.nn.dot_product_attention(q[:, :n], k.astype("f4"), v.astype("f4"), mask=visible)
            for n, (k, v) in zip((1, 1, 1, 20, 20), caches, strict=True)
        ]

    dtypes = ["f4", jnp.bfloat16, "f2", "f4", "f2"]
    caches = [[normal(2, 1100, 2, 48).astype(dtype) for _ in "kv"] for dtype in dtypes]
    caches[2][1][0, 8] = np.float16([6e-8, -6e-5, 65504] * 16)
    inputs = {"q": normal(2, 20, 10, 48), "caches": caches, "used": np.int32([45, 1061])}
    built, expected = check(driver, fn, inputs, 5, **target), jax.device_get(jax.jit(fn)(**inputs))
    assert [each.operands[1].width for each in built.plan.steps_of(steps.Attention)].count(2) == 3
    for array in jax.tree.leaves(caches):
        array[:, :7] = array[0, 45:] = array[1, 1061:] = np.nan
    assert_same(driver.run(built, inputs), expected, 5e-6)


@pytest.mark.parametrize("queries", [1, 20])
def test_hidden_keys_that_have_a_weight_are_read(driver, queries):
    def fn(q, k, v, used):
        return plain(q, k, v, lambda scores: jnp.where(jnp.arange(300) < used, scores - 9990, -1e4))

    inputs = {"q": normal(4, queries, 16), "k": normal(4, 300, 16), "v": normal(4, 300, 16)}
    built = check(driver, fn, inputs | {"used": np.int32(3)}, 1, tolerance=2e-3)
    assert built.plan.steps_of(steps.Attention)[0].mask
    none = inputs | {"used": np.int32(0)}
    assert_same(driver.run(built, none), jax.jit(fn)(**none), 1e-5)


def test_bf16_attention_between_a_check_and_a_print(driver):
    def fn(q, k):
        checkify.check(q[0, 0, 0] < 100, "too large")
        mixed = jax.nn.dot_product_attention(q, k, k, is_causal=True)
        jax.debug.print("{}", mixed[0, 0, 0])
        return mixed

    inputs = {name: normal(40, 2, 16).astype(jnp.bfloat16) for name in "qk"}
    built = driver.build(fn, inputs, "NATIVE")
    assert [each.operands[1].dtype for each in built.plan.steps_of(steps.Attention)] == ["bf16"]
    assert_same(driver.run(built, inputs), jax.jit(checkify.checkify(fn))(**inputs)[1], 2e-2)


def test_scratch_is_linear_in_the_length(driver):
    def scratch_bytes(length):
        fn = lambda x: jax.nn.dot_product_attention(x, x[:, :, :2], x[:, :, 2:], is_causal=True)  # noqa: E731
        built = driver.compile(
            driver.build(fn, {"x": f"f32[1,{length},4,64]"}, trial_compile=False)
        )
        return built.plan.entry_points[0].scratch_bytes

    assert scratch_bytes(10_000) <= 10 * scratch_bytes(1000)


def test_the_error_does_not_grow_with_the_number_of_keys(driver):
    inputs = {
        "q": np.zeros((4, 4), "f4"),
        "k": normal(400_000, 4),
        "v": np.full((400_000, 4), 0.1, "f4"),
    }
    built = driver.build(lambda q, k, v: plain(q, k, v), inputs, "NATIVE")
    np.testing.assert_allclose(driver.run(built, inputs)["out"], 0.1, rtol=1e-6)


def test_weights_that_something_else_reads_are_kept(driver):
    def fn(q):
        weights = jax.nn.softmax(q @ q.T)
        return weights @ q, weights, jax.grad(lambda x: plain(x, q, q).sum())(q + 1)

    check(driver, fn, {"q": normal(40, 8) / 3}, 0)


@pytest.mark.parametrize("target", TARGETS)
def test_softmax(driver, target):
    x = 5 * normal(40, 2100)
    x[1, 7], x[2, 0], x[3], x[4, 5:], x[5] = np.nan, np.inf, -np.inf, -np.inf, x[5] - 1000

    def fn(x):
        return [
            jax.nn.softmax(x[:, :length]) for length in (16, 17, 47, 1040, 2100)
        ], jax.nn.softmax(x[6:], 0)

    check(driver, fn, {"x": x}, 5, steps.Softmax, 2e-6, **target)
