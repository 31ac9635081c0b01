"""How each matmul, convolution and transpose runs, and that every route gives JAX's numbers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import MatmulChoice, Settings
from tests.differential.judge import Comparison
from tests.support.driver import NATIVE, assert_same


def matmuls(driver, fn, *shapes, **profile):
    with jax.enable_x64(True):
        built = driver.export(lambda x: fn(*x), {"x": list(shapes)})
    return driver.compile(built, Settings(matmuls=profile)).plan.steps_of(steps.Gemm)


@pytest.mark.parametrize(
    ("m", "k", "n", "dtype", "is_in_runtime"),
    [
        (4, 128, 16, "f32", True),
        (4, 127, 17, "f64", True),
        (64, 64, 64, "s32", True),
        (3, 128, 64, "f32", False),  # Too few rows for a tile.
        (4, 32, 32, "f32", False),  # Too little work.
        (2, 33, 2, "f32", True),  # XLA's kernel would round too much.
        (2, 32, 2, "f32", False),
        (1, 33, 1, "c64", True),
        (12, 5000, 1, "f32", False),  # jax.jit uses the same kernel.
    ],
)
def test_sizes_and_types_choose_the_routine(driver, m, k, n, dtype, is_in_runtime):
    found = matmuls(driver, jnp.matmul, f"{dtype}[{m},{k}]", f"{dtype}[{k},{n}]")
    assert len(found) == is_in_runtime


def test_a_vector_needs_constant_weights(driver):
    weights = np.arange(256 * 16, dtype="f4").reshape(256, 16)
    assert matmuls(driver, lambda x: x @ weights, "f32[1,256]")
    assert not matmuls(driver, jnp.matmul, "f32[1,256]", "f32[256,16]")


def test_a_transposed_operand_becomes_strides(driver):
    (step,) = matmuls(driver, lambda a, b: a @ b.T, "f32[20,30]", "f32[40,30]")
    sides = (step.shape.lhs, step.shape.rhs, step.shape.result)
    assert [(side.row, side.column) for side in sides] == [(30, 1), (1, 30), (40, 1)]


def test_a_profile_chooses_either_way(driver):
    profile = {"f32 1*[32,32]x[32,32]": MatmulChoice("xla"), "f32 1*[9,20]x[20,7]": MatmulChoice()}
    assert not matmuls(driver, jnp.matmul, "f32[32,32]", "f32[32,32]", **profile)
    assert not matmuls(driver, jnp.matmul, "f32[9,20]", "f32[20,7]")
    assert matmuls(driver, jnp.matmul, "f32[9,20]", "f32[20,7]", **profile)


@pytest.mark.parametrize("k", [500, 9000])
def test_a_profile_cannot_choose_the_less_accurate_kernel(driver, k):
    profile = {f"f32 1*[32,{k}]x[{k},32]": MatmulChoice("xla")}
    assert matmuls(driver, jnp.matmul, f"f32[32,{k}]", f"f32[{k},32]", **profile)


def convolve(x, w):
    return lax.conv_general_dilated(x, w, [1], "SAME", None, None, ("NWC", "WIO", "NWC"))


@pytest.mark.parametrize(
    ("channels", "dtype", "count"), [(11, "f64", 1), (10, "f64", 0), (11, "s32", 0)]
)
def test_a_convolution_with_a_long_sum_goes_to_the_runtime(driver, channels, dtype, count):
    shapes = f"{dtype}[2,9,{channels}]", f"{dtype}[3,{channels},5]"
    assert len(matmuls(driver, convolve, *shapes)) == count


def dense(x, w, b):
    return jnp.maximum(x @ w + b, 0)


def requantized(x, w):
    sums = lax.dot(x, w, preferred_element_type=jnp.int32)
    return sums.astype(jnp.float32) * np.linspace(0.01, 0.02, 50, dtype="f4")


def heads(x, w, b):
    return jax.nn.gelu(jnp.einsum("bshd,bhde->bhse", x, w) + b)


@pytest.mark.parametrize(
    ("fn", "dtype", "shapes"),
    [
        (dense, "f4", [(5, 37, 40), (5, 40, 50), (5, 1, 50)]),
        (dense, "f8", [(37, 40), (40, 50), (50,)]),
        (dense, "f8", [(3, 37, 40), (3, 40, 50), (3, 37, 50)]),
        (dense, "i4", [(37, 40), (40, 50), (50,)]),
        (heads, "f4", [(2, 21, 3, 24), (2, 3, 24, 19), (2, 3, 1, 19)]),
        (requantized, "i1", [(37, 100), (100, 50)]),
        (lambda x, w, b: convolve(x, w) * b, "f8", [(2, 30, 11), (3, 11, 17), (17,)]),
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_the_whole_function_is_one_call_with_an_epilogue(driver, fn, dtype, shapes, threads):
    def draw(seed):
        rng, scale = np.random.default_rng(seed), 30 if dtype[0] == "i" else 1
        return [(scale * rng.standard_normal(shape)).astype(dtype) for shape in shapes]

    compared = Comparison(driver, lambda x: fn(*x), draw(0), threads=threads)
    (step,) = compared.built.plan.steps_of(steps.Gemm)
    assert step.epilogue and not compared.built.plan.steps_of(steps.Kernel)
    assert compared.ratio(draw) <= 4


@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((131, 70), (1, 0)),
        ((3, 37, 50), (0, 2, 1)),
        ((33, 5, 41), (2, 1, 0)),
        ((2, 19, 3, 7, 22), (4, 2, 0, 3, 1)),
    ],
)
@pytest.mark.parametrize("format", NATIVE)
def test_a_large_transpose_is_a_copy_in_tiles(driver, shape, order, format):
    x = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    built = driver.build(lambda x: x.transpose(order), {"x": x}, format)
    assert [type(step) for step in built.plan.steps()] == [steps.Copy]
    assert_same(driver.run(built, {"x": x}), x.transpose(order))
