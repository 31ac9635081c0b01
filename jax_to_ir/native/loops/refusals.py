"""The error for what a native library cannot do with symbolic dimensions."""

from jax_to_ir.errors import UserError
from jax_to_ir.native.graph.operations import Operation


def refusal(operation: Operation, what: str) -> UserError:
    place = f"{operation.source}: " if operation.source else ""
    return UserError(
        f"{place}the native backend cannot run {what} on an array with symbolic dimensions. Fix "
        'them with `dims`, or use backend = "xla"'
    )
