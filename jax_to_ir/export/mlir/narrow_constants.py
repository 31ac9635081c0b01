"""Keeps XLA's conversion to HLO from widening constants of 16, 8 or 4 bits."""

import math

from jax_to_ir.export.jax_internals import ir, stablehlo
from jax_to_ir.export.mlir import operations

_NARROW_TYPES = ("bf16", "i8", "ui8", "i4", "ui4")
# The native backend widens smaller ones itself, and the conversion leaves larger ones alone.
_SIZES = range(4096, 65536 + 1)


def keep_narrow(module: ir.Module) -> None:
    """Casts each to its own type: the conversion folds nothing behind that, and XLA removes it."""
    for constant in operations.walk(module.operation):
        if constant.name != "stablehlo.constant":
            continue
        tensor = ir.RankedTensorType(constant.result.type)
        if str(tensor.element_type) in _NARROW_TYPES and math.prod(tensor.shape) in _SIZES:
            with constant.context, constant.location, ir.InsertionPoint(constant):
                cast = stablehlo.bitcast_convert(tensor, constant.result)
            constant.result.replace_all_uses_except(cast, cast.owner.operation)
            constant.move_before(cast.owner.operation)
