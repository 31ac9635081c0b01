"""From what XLA compiled to the finished plan."""

from collections.abc import Callable

from jax_to_ir.native.compilation import Compilation, Json
from jax_to_ir.native.passes.assign_buffers import assign_buffers
from jax_to_ir.native.passes.check_target import check_target
from jax_to_ir.native.passes.choose_blocks import choose_blocks
from jax_to_ir.native.passes.fuse_epilogues import fuse_epilogues
from jax_to_ir.native.passes.pack_weights import pack_weights
from jax_to_ir.native.passes.reserve_workspace import reserve_workspace
from jax_to_ir.native.passes.route_convolutions import route_convolutions
from jax_to_ir.native.passes.route_least_squares import route_least_squares
from jax_to_ir.native.passes.route_matmuls import route_matmuls
from jax_to_ir.native.passes.route_pooling import route_pooling
from jax_to_ir.native.passes.route_spectral import route_spectral
from jax_to_ir.native.plan.from_xla.thunks import read_entry_point
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.settings import Options

PASSES: tuple[Callable[[Plan], Plan], ...] = (
    route_matmuls,
    route_convolutions,
    route_pooling,
    route_spectral,
    route_least_squares,
    choose_blocks,
    fuse_epilogues,
    pack_weights,
    reserve_workspace,
    # After every rewrite, because it drops the constants that no step reads any more.
    assign_buffers,
    check_target,
)


def make_plan(compiled: Compilation, manifest: Json, options: Options) -> Plan:
    plan = Plan(options, (read_entry_point(compiled, manifest),))
    for run_pass in PASSES:
        plan = run_pass(plan)
    return plan
