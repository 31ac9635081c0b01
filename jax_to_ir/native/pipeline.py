"""From what XLA compiled to the finished plan."""

import dataclasses
from collections.abc import Callable, Sequence

from jax_to_ir import stages
from jax_to_ir.native.passes.assign_buffers import assign_buffers
from jax_to_ir.native.passes.bind_weights import bind_weights
from jax_to_ir.native.passes.block_factorizations import block_factorizations
from jax_to_ir.native.passes.chain_convolutions import chain_convolutions
from jax_to_ir.native.passes.check_target import check_target
from jax_to_ir.native.passes.choose_blocks import choose_blocks
from jax_to_ir.native.passes.choose_convolutions import choose_convolutions
from jax_to_ir.native.passes.hoist_weight_steps import hoist_weight_steps
from jax_to_ir.native.passes.merge_small_steps import merge_small_steps
from jax_to_ir.native.passes.pack_narrow_weights import pack_narrow_weights
from jax_to_ir.native.passes.pack_weights import pack_weights
from jax_to_ir.native.passes.reserve_workspace import reserve_workspace
from jax_to_ir.native.passes.route_least_squares import route_least_squares
from jax_to_ir.native.passes.route_pooling import route_pooling
from jax_to_ir.native.passes.route_spectral import route_spectral
from jax_to_ir.native.passes.route_transposes import route_transposes
from jax_to_ir.native.passes.store_weights_once import store_weights_once
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.plan.from_xla.thunks import read_entry_point
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.plan.steps import Kernel, Sort
from jax_to_ir.native.settings import Options

PASSES: tuple[Callable[[Plan], Plan], ...] = (
    bind_weights,
    hoist_weight_steps,
    route_pooling,
    route_spectral,
    route_least_squares,
    merge_small_steps,
    route_transposes,
    block_factorizations,
    store_weights_once,
    choose_blocks,
    pack_weights,
    pack_narrow_weights,
    choose_convolutions,
    chain_convolutions,
    reserve_workspace,
    # After every rewrite, because it drops the constants that no step reads any more.
    assign_buffers,
    check_target,
)


def make_plan(compiled: Sequence[Compilation], methods: Methods, options: Options) -> Plan:
    """A symbol becomes METHOD/SYMBOL, since XLA's would collide."""
    stages.start("planning the library")
    entry_points = []
    for method, compilation in zip(methods.all, compiled, strict=True):
        entry = _qualified(read_entry_point(compilation, method.manifest), method.name)
        entry_points.append(dataclasses.replace(entry, weights=methods.weights_of(method)))
    plan = Plan(options, tuple(entry_points), preparation=EntryPoint(methods.weights))
    for run_pass in PASSES:
        plan = run_pass(plan)
    return plan


def _qualified(entry: EntryPoint, method: str) -> EntryPoint:
    plan = Plan(Options(), (entry,))
    plan = plan.map_steps(Kernel, lambda k: dataclasses.replace(k, symbol=f"{method}/{k.symbol}"))

    def of_sort(sort: Sort) -> Sort:
        is_xlas = isinstance(sort.comparator, str)
        return (
            dataclasses.replace(sort, comparator=f"{method}/{sort.comparator}") if is_xlas else sort
        )

    return plan.map_steps(Sort, of_sort).entry_points[0]
