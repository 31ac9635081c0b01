import dataclasses

import pytest

from jax_to_ir.native.passes.reserve_workspace import reserve_workspace
from jax_to_ir.native.plan import matmuls, steps
from jax_to_ir.native.plan.buffers import workspace
from tests.native.passes.plans import after, array, convolution, matmul, operation

ORIGIN = steps.Origin(operation("custom-call"))


def reserved(step):
    return after(reserve_workspace, step)[0]


@pytest.mark.parametrize(
    ("k", "dtype", "totals"),
    [(8192, "f32", None), (8193, "f64", workspace(48)), (8193, "s32", None)],
)
def test_a_long_sum_of_floats_gets_totals(k, dtype, totals):
    assert reserved(matmul(array(2, k, dtype=dtype), array(k, 3, dtype=dtype))).totals == totals


def test_totals_follow_the_padded_image():
    step = reserved(convolution(array(2, 600, 3), array(171, 3, 5), padding=10))
    assert step.padded == workspace(4 * 2 * 620 * 3)
    assert step.totals == workspace(4 * 2 * 450 * 5, offset=step.padded.size)
    step = reserved(convolution(array(2, 600, 3), array(170, 3, 5)))
    assert step.padded is step.totals is None


def test_bytes_need_room_for_quads_unless_they_are_packed():
    arrays = (array(4, 5, dtype="s8"), array(5, 7, dtype="s8"), array(4, 7, dtype="s32"))
    gemm = matmuls.of_bytes(ORIGIN, False, *arrays)
    step = reserved(gemm)
    assert (step.workspace, step.quads) == (workspace(4 * (4 + 16)), workspace(8 * 7, 80))
    assert reserved(dataclasses.replace(gemm, is_packed=True)).quads is None


def test_a_sort_needs_room_for_its_operands_and_one_axis():
    operands = (array(5, 100), array(5, 100, dtype="s32"))
    sort = steps.Sort(origin=ORIGIN, operands=operands, axis=1, comparator="c", is_stable=True)
    assert reserved(sort).workspace == workspace(16 * 2 + 32 * 100)
