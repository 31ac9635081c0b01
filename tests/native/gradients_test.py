"""Backward passes that the compiler restates, through the real C++ path."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import expressions, steps
from jax_to_ir.native.settings import Settings
from tests.native.instruction_sets import TARGETS, check, whole
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype("f4")


def causal_attention_gradient(q, k, v):
    def loss(*arrays):
        return jnp.sin(jax.nn.dot_product_attention(*arrays, is_causal=True)).sum()

    return jax.value_and_grad(loss, (0, 1, 2))(q, k, v)


@pytest.mark.parametrize(
    ("batch", "length", "heads", "groups"), [(1, 900, 1, 1), (2, 777, 4, 2), (37, 100, 2, 2)]
)
def test_attention_is_differentiated_a_tile_at_a_time(driver, batch, length, heads, groups):
    counts = {"q": heads, "k": groups, "v": groups}
    inputs = {name: normal(batch, length, count, 16) for name, count in counts.items()}
    built = driver.check(causal_attention_gradient, inputs, "NATIVE", 2e-5, texts=[False])
    assert len(built.plan.steps_of(steps.Attention)) == 1
    assert built.plan.entry_points[0].scratch_bytes < 4 * batch * heads * length**2


def test_the_scratch_of_attention_s_gradient_is_linear_in_the_length(driver):
    def scratch_bytes(length):
        export = driver.export(
            causal_attention_gradient, dict.fromkeys("qkv", f"f32[1,{length},4,32]")
        )
        return driver.compile(export).plan.entry_points[0].scratch_bytes

    assert scratch_bytes(20_000) <= 11 * scratch_bytes(2000)


def test_attention_in_scanned_layers_with_a_learned_bias_and_padding(driver):
    def loss(params, x, lengths):
        def layer(x, params):
            scores = jnp.einsum("bqd,bkd->bqk", x @ params["w"], x) / 4 + params["bias"]
            is_used = jnp.arange(x.shape[1]) < lengths[:, None, None]
            return x + jax.nn.softmax(scores, where=is_used) @ x, None

        return (lax.scan(jax.remat(layer), x, params)[0] ** 2).mean()

    params = {"w": normal(2, 8, 8) / 3, "bias": normal(2, 300, 300)}
    inputs = {"params": params, "x": normal(7, 300, 8), "lengths": np.arange(7, dtype="i4") * 50}
    built = driver.check(
        lambda params, x, lengths: jax.grad(loss)(params, x, lengths),
        inputs,
        "NATIVE",
        2e-5,
        texts=[False],
    )
    assert built.rewrites["_one_gradient_in_tiles"]


@pytest.mark.parametrize("activation", [jax.nn.gelu, jax.nn.silu, jax.nn.mish])
def test_only_the_result_of_a_matmul_is_kept_for_an_activation_s_gradient(driver, activation):
    def fn(x, up, down):
        return jax.grad(lambda up: (activation(x @ up) @ down).var())(up)

    inputs = {"x": normal(100, 20), "up": normal(20, 90) / 4, "down": normal(90, 30)}
    plan = driver.check(fn, inputs, "NATIVE", 1e-5, texts=[False]).plan
    epilogues = (gemm.epilogue for gemm in plan.steps_of(steps.Gemm) if gemm.epilogue)
    assert sum(each.size >= 100 * 90 for e in epilogues for each in e.operands) == 1


def test_what_is_compared_with_its_maximum_is_not_made_again(driver):
    def fn(x, up, down):
        def loss(up):
            hidden = jnp.tanh(x @ up) * 0.7 + 0.1
            return (hidden @ down).var() + hidden.max(0).sum()

        return jax.grad(loss)(up)

    inputs = {"x": normal(100, 20), "up": normal(20, 90) / 9, "down": normal(90, 30)}
    # XLA's tanh and ours differ in their last bits.
    settings = Settings({"large_arrays": "xla"})
    built = driver.build_library(driver.export(fn, inputs), settings=settings)
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_derivative_of_softplus_takes_one_exponential(driver, axis):
    special = [0, np.inf, -np.inf, np.nan, 1e-30, 3e38, -3e38, 88.8, -80]
    x = np.append(special, RNG.normal(0, 9, 4000 - len(special))).astype("f4").reshape(40, 100)
    fn = jax.vmap(jax.grad(lambda x: jax.nn.softplus(x).sum()), axis)
    built = driver.build(lambda x: fn(x), {"x": x}, "NATIVE")
    with np.errstate(over="ignore"):
        expected = np.moveaxis(1 / (1 + np.exp(-x.astype("f8"))), axis, 0)
    np.testing.assert_allclose(driver.run(built, {"x": x})["out"], expected, 4e-7)
    nodes = (node for loops in built.plan.steps_of(steps.Loops) for node in loops.nests[0].nodes)
    assert [n.opcode for n in nodes if n.opcode in expressions.FUNCTIONS] == ["exponential"]


def test_an_exponential_that_only_resembles_that_derivative_is_kept(driver):
    def fn(x, y):
        def finite(z):
            return jnp.where(z == jnp.inf, 0, z)

        return [jnp.exp(finite(x) - finite(z)) for z in (jax.nn.softplus(y), jnp.logaddexp(x, 1))]

    inputs = {"x": normal(2000), "y": normal(2000)}
    built = driver.build(fn, inputs, "NATIVE")
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 2e-6)


@pytest.mark.parametrize("target", TARGETS)
def test_a_kernel_s_gradient_reads_its_arrays_where_they_lie(driver, target):
    layers = [((1, 1), "SAME"), ((2, 3), [(2, 0), (1, 3)]), ((1, 2), [(0, -1), (-2, 1)])]

    def fn(x, w):
        def loss(w, strides, padding):
            y = lax.conv_general_dilated(
                x, w, strides, padding, None, None, ("NHWC", "HWIO", "NHWC")
            )
            return (y**2).sum()

        return [jax.grad(loss)(w, *layer) for layer in layers]

    plan = check(driver, fn, {"x": whole(3, 14, 19, 17), "w": whole(3, 2, 17, 20)}, **target)
    assert not any(copy.changes_layout for copy in plan.steps_of(steps.Copy))
    assert not any("transpose" in kernel.symbol for kernel in plan.steps_of(steps.Kernel))
