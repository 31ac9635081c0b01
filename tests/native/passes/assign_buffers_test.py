import dataclasses

from jax_to_ir.native.passes.assign_buffers import assign_buffers
from jax_to_ir.native.plan.buffers import Allocation, Buffer, workspace
from jax_to_ir.native.plan.expressions import Node, TileFunction
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.plan.steps import Epilogue
from jax_to_ir.native.settings import Options
from tests.native.passes import plans

VECTOR = Port("v", "f32", (10,))
INPUT, RESULT = Allocation(0, 40, parameter=0), Allocation(1, 40, holds_a_result=True)


def whole(allocation):
    return Buffer(allocation, 0, allocation.size)


def kernel(*buffers):
    return plans.kernel(plans.operation("fusion"), buffers[:-1], buffers[-1])


def assigned(*entry_points):
    return assign_buffers(Plan(Options(), entry_points))


def places(*buffers):
    return [(buffer.storage.kind, buffer.storage.index, buffer.offset) for buffer in buffers]


def copied(copies):
    return [places(copy.source, copy.result) for copy in copies]


def test_steps_work_in_the_callers_memory_and_in_aligned_scratch():
    first, second = Allocation(2, 65), Allocation(3, 8)
    step = kernel(
        whole(INPUT), Buffer(first, 16, 4), whole(second), workspace(1, 64), whole(RESULT)
    )
    allocations = (INPUT, RESULT, first, second)
    entry = EntryPoint((VECTOR,), (VECTOR,), (step,), allocations, (whole(RESULT),))
    (entry,) = assigned(entry).entry_points
    assert places(*entry.steps[0].arguments, *entry.steps[0].results) == [
        ("input", 0, 0),
        *(("scratch", None, offset) for offset in (16, 128, 256)),
        ("output", 0, 0),
    ]
    assert (entry.scratch_bytes, entry.input_copies, entry.output_copies) == (320, (), ())


def test_an_input_that_is_overwritten_is_copied_first():
    both = dataclasses.replace(INPUT, holds_a_result=True)
    (entry,) = assigned(EntryPoint((VECTOR,), (VECTOR,), (), (both,), (whole(both),))).entry_points
    assert copied(entry.input_copies) == [[("input", 0, 0), ("output", 0, 0)]]
    assert not entry.output_copies


def test_a_result_that_two_outputs_share_is_copied_to_the_second():
    entry = EntryPoint((), (VECTOR, VECTOR), (), (RESULT,), (whole(RESULT),) * 2)
    (entry,) = assigned(entry).entry_points
    assert copied(entry.output_copies) == [[("output", 0, 0), ("output", 1, 0)]]


def test_narrow_types_are_packed_in_scratch():
    nibbles = Port("n", "s4", (10,))
    source, result = Allocation(0, 5, parameter=0), Allocation(1, 5, holds_a_result=True)
    entry = EntryPoint((nibbles,), (nibbles,), (), (source, result), (whole(result),))
    (entry,) = assigned(entry).entry_points
    assert copied(entry.input_copies) == [[("input", 0, 0), ("scratch", None, 0)]]
    assert copied(entry.output_copies) == [[("scratch", None, 64), ("output", 0, 0)]]


def test_entry_points_share_constants_and_have_their_own_scratch():
    def entry(values, workspace_bytes):
        constants = (plans.constant(value, "u8") for value in values)
        return EntryPoint(steps=(kernel(*constants, workspace(workspace_bytes)),))

    plan = assigned(entry([[1, 2], [3]], 64), entry([[3], [4], [1, 2]], 65))
    assert plan.constants == b"".join(data.ljust(64, b"\0") for data in (b"\1\2", b"\3", b"\4"))
    offsets = [[buffer.offset for buffer in step.arguments] for step in plan.steps()]
    assert offsets == [[0, 64], [64, 128, 0]]
    assert [entry.scratch_bytes for entry in plan.entry_points] == [64, 128]


def test_an_epilogues_buffers_are_placed_too():
    matmul = plans.matmul(plans.counting(1, 1), plans.counting(1, 2))
    epilogue = Epilogue(TileFunction(Node("sum", "f32")), (plans.constant([7, 8]),))
    step = dataclasses.replace(matmul, epilogue=epilogue)
    (step,) = assigned(EntryPoint(steps=(step,), allocations=(matmul.result.storage,))).steps()
    assert places(*step.epilogue.operands) == [("constants", None, 128)]
