import dataclasses

import pytest

from jax_to_ir.native.passes.route_matmuls import route_matmuls
from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import MatmulChoice, Settings
from tests.native.passes.plans import after, array, counting, dot_kernel


def routed(kernel, **profile):
    (step,) = after(route_matmuls, kernel, settings=Settings(matmuls=profile))
    return step


@pytest.mark.parametrize(
    ("m", "k", "n", "dtype", "kind"),
    [
        (4, 128, 16, "f32", steps.Matmul),
        (4, 127, 17, "f64", steps.Matmul),
        (3, 128, 64, "f32", steps.Kernel),  # Too few rows for a tile.
        (4, 32, 32, "f32", steps.Kernel),  # Too little work.
        (64, 64, 64, "s32", steps.Kernel),
        (2, 33, 2, "f32", steps.Matmul),  # XLA's kernel would round too much.
        (2, 32, 2, "f32", steps.Kernel),
        (1, 33, 1, "c64", steps.Matmul),
        (64, 5000, 1, "f32", steps.Kernel),  # jax.jit uses the same kernel.
    ],
)
def test_sizes_and_types_choose_the_routine(m, k, n, dtype, kind):
    assert type(routed(dot_kernel(array(m, k, dtype=dtype), array(k, n, dtype=dtype)))) is kind


def test_a_vector_needs_constant_weights():
    assert isinstance(routed(dot_kernel(array(1, 256), counting(256, 16))), steps.Matmul)
    assert isinstance(routed(dot_kernel(array(1, 256), array(256, 16))), steps.Kernel)


def test_a_transposed_operand_becomes_strides():
    transposed = dataclasses.replace(array(30, 40), major_to_minor=(1, 0))
    shape = routed(dot_kernel(array(20, 30), transposed)).shape
    assert (shape.batch, shape.m, shape.n, shape.k) == (1, 20, 40, 30)
    assert [(s.row, s.column) for s in (shape.lhs, shape.rhs, shape.result)] == [
        (30, 1),
        (1, 30),
        (40, 1),
    ]


def test_a_profile_chooses_either_way():
    large, small = dot_kernel(array(32, 32), array(32, 32)), dot_kernel(array(2, 3), array(3, 4))
    profile = {"f32 1*[32,32]x[32,32]": MatmulChoice("xla"), "f32 1*[2,3]x[3,4]": MatmulChoice()}
    assert isinstance(routed(large, **profile), steps.Kernel)
    assert isinstance(routed(small, **profile), steps.Matmul)
    assert routed(small).tuning == steps.TuningPoint("f32 1*[2,3]x[3,4]", True, MatmulChoice("xla"))


def test_a_profile_cannot_choose_the_less_accurate_kernel():
    long = dot_kernel(array(32, 500), array(500, 32))
    assert isinstance(
        routed(long, **{"f32 1*[32,500]x[500,32]": MatmulChoice("xla")}), steps.Matmul
    )


def test_mixed_types_stay_with_xla():
    kernel = dot_kernel(array(64, 64), array(64, 64, dtype="bf16"))
    assert routed(kernel) == kernel
