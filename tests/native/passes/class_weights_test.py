"""The passes that let the methods of a class share weights."""

import dataclasses

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.passes.bind_weights import bind_weights
from jax_to_ir.native.passes.hoist_weight_steps import hoist_weight_steps
from jax_to_ir.native.passes.pack_weights import pack_weights
from jax_to_ir.native.passes.store_weights_once import store_weights_once
from jax_to_ir.native.plan import buffers, steps
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.settings import Options
from tests.native.passes import plans
from tests.native.passes.plans import array, matmul

WEIGHT = dataclasses.replace(array(64, 64), storage=buffers.Weight(0))


def class_of(*methods, **fields):
    entries = tuple(
        EntryPoint(steps=tuple(each), weights={0: WEIGHT}, **fields) for each in methods
    )
    return Plan(Options(), entries, preparation=EntryPoint())


def test_only_a_weight_that_is_never_written_is_read_in_place():
    def storage_read(**fields):
        allocation = buffers.Allocation(0, WEIGHT.size, parameter=0, **fields)
        step = matmul(array(4, 64), dataclasses.replace(WEIGHT, storage=allocation))
        entry = EntryPoint(
            (Port("w", "f32", (64, 64)),), (), (step,), (allocation,), weights={0: WEIGHT}
        )
        return bind_weights(Plan(Options(), (entry,))).steps_of(steps.Matmul)[0].rhs.storage

    assert storage_read() == WEIGHT.storage
    assert isinstance(storage_read(holds_a_result=True), buffers.Allocation)


def test_a_step_on_weights_alone_moves_unless_it_is_a_result_too():
    def prepared_steps(is_result):
        fusion, made = plans.operation("fusion"), array(64, 64)
        reader = plans.operation("fusion", fusion)
        root = plans.operation("tuple", reader, *[fusion] * is_result)
        kernels = plans.kernel(fusion, [WEIGHT], made), plans.kernel(reader, [made], array(64))
        plan = hoist_weight_steps(class_of(kernels, graph=Graph(plans.computation(root))))
        (*_, last) = plan.entry_points[0].steps
        return [step.results[0] == last.arguments[0] for step in plan.preparation.steps]

    assert prepared_steps(is_result=False) == [True]
    assert prepared_steps(is_result=True) == []


def test_a_matvec_and_a_gemm_read_the_same_panels():
    methods = [matmul(array(1, 64), WEIGHT)], [matmul(array(32, 64), WEIGHT)]
    plan = pack_weights(store_weights_once(class_of(*methods)))
    (packing,) = plan.preparation.steps
    assert [gemm.rhs for gemm in plan.steps_of(steps.Matmul)] == [packing.result] * 2


def test_a_matrix_that_a_kernel_reads_is_not_packed_too():
    lookup = plans.kernel(plans.operation("fusion"), [WEIGHT], array(64))
    plan = pack_weights(store_weights_once(class_of([lookup], [matmul(array(32, 64), WEIGHT)])))
    assert not plan.preparation.steps
    assert [gemm.rhs for gemm in plan.steps_of(steps.Matmul)] == [WEIGHT]
