import dataclasses

import pytest

from jax_to_ir.native.passes.fuse_epilogues import BiasAndActivation, fuse_epilogues
from jax_to_ir.native.plan import steps
from tests.native.passes import plans
from tests.native.passes.plans import after, array, in_memory_of, operation

BIAS = plans.counting(6)


def add_bias(value, bias, axis=-1):
    spread = operation("broadcast", bias, shape=value.shape, dimensions=(axis % len(value.shape),))
    return operation("add", spread, value, shape=value.shape)


def at_least(value, least=0.0):
    spread = operation("broadcast", operation("constant", f32_scalar=least), shape=value.shape)
    return operation("maximum", value, spread, shape=value.shape)


def kernel_after(gemm, body, result=None):
    """It computes body(the GEMM's result, BIAS), in place unless `result` is given."""
    root = body(*plans.parameters(gemm.result, BIAS))
    operands = [gemm.origin.operation, operation("constant")]
    return plans.fusion_kernel(root, [gemm.result, BIAS], result or gemm.result, operands)


def square_matmul(uses=1):
    return plans.matmul(array(6, 6), array(6, 6), uses)


@pytest.mark.parametrize(
    ("body", "epilogue"),
    [
        (add_bias, BiasAndActivation(bias=BIAS)),
        (lambda x, _: at_least(x), BiasAndActivation(relu=True)),
        (lambda x, b: at_least(add_bias(x, b)), BiasAndActivation(bias=BIAS, relu=True)),
        (lambda x, _: at_least(operation("bitcast", x, shape=(36,))), BiasAndActivation(relu=True)),
    ],
)
def test_what_is_fused(body, epilogue):
    for gemm in (square_matmul(), plans.convolution(array(1, 8, 2), array(3, 2, 6))):
        kernel = kernel_after(gemm, body)
        fused = dataclasses.replace(gemm, epilogue=epilogue, fused=(kernel.origin,))
        assert after(fuse_epilogues, gemm, kernel) == [fused]


@pytest.mark.parametrize(
    "body",
    [
        lambda x, b: add_bias(x, b, axis=0),
        lambda x, b: add_bias(at_least(x), b),
        lambda x, b: add_bias(operation("bitcast", x, shape=(12, 3)), b),
        lambda x, _: at_least(x, 1.0),
        lambda x, _: at_least(x, -0.0),
        lambda x, _: at_least(operation("negate", x)),
        lambda x, _: at_least(operation("bitcast", x, is_row_major=False)),
        lambda x, _: operation("bitcast", x),
    ],
)
def test_what_is_not(body):
    gemm = square_matmul()
    kernel = kernel_after(gemm, body)
    assert after(fuse_epilogues, gemm, kernel) == [gemm, kernel]


def test_a_second_kernel_does_not_replace_the_first():
    gemm = square_matmul()
    first, second = kernel_after(gemm, add_bias), kernel_after(gemm, lambda x, _: at_least(x))
    fused, kept = after(fuse_epilogues, gemm, first, second)
    assert (fused.epilogue, kept) == (BiasAndActivation(bias=BIAS), second)


def test_the_result_moves_only_if_nothing_else_reads_it():
    elsewhere, alone, shared = array(6, 6), square_matmul(), square_matmul(uses=2)
    (fused,) = after(fuse_epilogues, alone, kernel_after(alone, add_bias, elsewhere))
    assert fused.result == elsewhere
    assert len(after(fuse_epilogues, shared, kernel_after(shared, add_bias, elsewhere))) == 2


def test_the_result_does_not_overwrite_an_operand():
    gemm = square_matmul()
    for operand in (gemm.lhs, gemm.rhs, BIAS):
        kernel = kernel_after(gemm, add_bias, in_memory_of(operand, gemm.result))
        assert after(fuse_epilogues, gemm, kernel) == [gemm, kernel]


@pytest.mark.parametrize(("padding", "steps_left"), [(0, 2), (1, 1)])
def test_an_image_can_be_overwritten_once_it_is_copied(padding, steps_left):
    gemm = plans.convolution(array(1, 8, 6), array(3, 6, 6), padding=padding)
    kernel = kernel_after(gemm, add_bias, in_memory_of(gemm.lhs, gemm.result))
    assert len(after(fuse_epilogues, gemm, kernel)) == steps_left


def test_it_fuses_inside_a_loop_but_not_across_its_end():
    gemm = square_matmul()
    kernel = kernel_after(gemm, add_bias)
    loop = steps.CountedLoop(origin=gemm.origin, trip_count=2, body=(gemm, kernel, gemm))
    rewritten, outside = after(fuse_epilogues, loop, kernel)
    assert [bool(step.fused) for step in rewritten.body] == [True, False] and outside == kernel
