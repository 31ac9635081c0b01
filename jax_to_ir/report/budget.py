"""Holds a report to limits."""

from jax_to_ir.errors import UserError
from jax_to_ir.native.plan.compiled import Json


def check(
    report: Json, flops: float | None, memory_bytes: float | None, scratch_bytes: float | None
) -> str:
    """Returns a summary, or raises it."""
    if flops is not None and report["flops"]["max"] is None:
        unknown = next(unknown for unknown in report["unknowns"] if unknown["max"] is None)
        fix = "Give the loop a fixed count, or drop" if unknown["what"] == "open_loop" else "Drop"
        raise UserError(
            f"{unknown['source']}: the {unknown['what'].replace('_', ' ')} here has no known "
            f"cost, so no `max_flops` can be shown to hold. {fix} the limit"
        )
    rows = [
        ("max_flops", report["flops"]["max"], flops),
        ("max_memory_bytes", report["memory"]["total_bytes"], memory_bytes),
        ("max_scratch_bytes", report["memory"]["scratch_bytes"], scratch_bytes),
    ]
    limited = [(name, value, limit) for name, value, limit in rows if limit is not None]
    summary = "\n".join(
        f"{report['name']} needs {value:,}, which is "
        f"{'over' if value > limit else 'within'} {name} = {limit:,.0f}"
        for name, value, limit in limited
    )
    if any(value > limit for _, value, limit in limited):
        raise UserError(summary)
    return summary
