"""Refuses a plan that needs what its target lacks."""

from jax_to_ir.errors import UserError
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import FfiCall


def check_target(plan: Plan) -> Plan:
    target = plan.options.target
    for call in plan.steps_of(FfiCall):
        where = f" at {call.origin.source}" if call.origin.source else ""
        if call.handler and not target.has_custom_calls:
            raise UserError(
                f"{target.platform} cannot run the custom call {call.target!r}{where}, so write "
                "that step in JAX"
            )
        if not call.handler and not target.has_openblas:
            raise UserError(
                f"{call.target}{where} needs OpenBLAS, which only linux_x86_64 has, and only with "
                f"Bazel, so use another factorization on {target.platform}"
            )

    # Signed 32-bit offsets reach this far.
    most_bytes = 1 << 8 * target.pointer_bytes - 1
    for entry in plan.entry_points:
        ports = sum(port.size for port in entry.inputs + entry.outputs)
        if (total := ports + entry.scratch_bytes + len(plan.constants)) >= most_bytes:
            raise UserError(
                f"this program needs {total:,} bytes, and {target.platform} can address "
                f"{most_bytes:,}, so make its arrays smaller"
            )
    return plan
