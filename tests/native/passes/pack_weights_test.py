import dataclasses

import numpy as np
import pytest

from jax_to_ir.native.passes.pack_weights import pack_weights
from jax_to_ir.native.plan import matmuls, steps
from jax_to_ir.native.targets import TARGETS
from tests.native.passes import plans
from tests.native.passes.plans import array, counting, matmul


def packed(gemm, dtype="f4", cpu="x86-64-v2"):
    (step,) = plans.after(pack_weights, gemm, target=TARGETS[cpu])
    assert step.is_packed
    return np.frombuffer(step.rhs.content, dtype).tolist()


def test_panels_are_two_vectors_wide_and_filled_with_zeros():
    gemm = matmul(array(4, 2), counting(2, 9))
    first, second = [*range(1, 10)], [*range(10, 19)]
    assert packed(gemm) == [*first[:8], *second[:8], 9, *[0] * 7, 18, *[0] * 7]
    assert packed(gemm, cpu="x86-64-v3") == [*first, *[0] * 7, *second, *[0] * 7]


def test_a_transposed_constant_is_read_by_its_strides():
    by_columns = dataclasses.replace(counting(2, 4, dtype="f64"), major_to_minor=(1, 0))
    assert packed(matmul(array(4, 2, dtype="f64"), by_columns), "f8") == [1, 3, 5, 7, 2, 4, 6, 8]


def test_each_group_of_a_convolution_has_its_own_panels():
    gemm = plans.convolution(array(1, 5, 2), counting(1, 1, 8), groups=2)
    assert packed(gemm) == [1, 2, 3, 4, *[0] * 4, 5, 6, 7, 8, *[0] * 4]


@pytest.mark.parametrize("is_transposed", [False, True])
def test_bytes_become_unsigned_quads_along_the_sum(is_transposed):
    weights = np.array([[1, -2], [3, -4], [5, -128]])
    rhs = plans.constant(weights.T if is_transposed else weights, "s8")
    arrays = (array(4, 3, dtype="s8"), rhs, array(4, 2, dtype="s32"))
    gemm = matmuls.of_bytes(steps.Origin(plans.operation("call")), is_transposed, *arrays)
    assert packed(gemm, "u1") == [129, 131, 133, 0, 126, 124, 0, 0, *[0] * 24]


@pytest.mark.parametrize(
    "gemm",
    [
        matmul(array(4, 8), array(8, 16)),
        matmul(array(4, 8, dtype="c64"), counting(8, 16, dtype="c64")),
        matmul(array(4, 2000), counting(2000, 2)),  # The zeros would be most of it.
        plans.convolution(array(1, 5, 16), counting(3, 1, 16), groups=16),
        plans.convolution(array(1, 5, 1, dtype="f64"), plans.constant([[[np.inf] * 8]], "f64")),
    ],
)
def test_what_is_left_as_it_is(gemm):
    assert plans.after(pack_weights, gemm) == [gemm]


def test_weights_that_two_steps_read_are_packed_once():
    weights = counting(8, 16)
    first, second = plans.after(pack_weights, *(matmul(array(m, 8), weights) for m in (4, 5)))
    assert first.is_packed and first.rhs.storage is second.rhs.storage
