"""Gives signed indices to the operations that take indices.

Every XLA's conversion to HLO reads a constant index of an unsigned type as signed, so the element
130 of a `u8` would be the first. cc_consumer/xla/guards/ has the guards against XLA's other faults.
"""

from typing import Any

import numpy as np

from jax_to_ir.export.jax_internals import ir, stablehlo
from jax_to_ir.export.mlir import operations

# The first of the operands that are indices. The conversion does not simplify a scatter.
_FIRST_INDEX = {
    "stablehlo.dynamic_slice": 1,
    "stablehlo.dynamic_update_slice": 2,
    "stablehlo.gather": 1,
}
_MOST = np.iinfo(np.int64).max


def make_signed(module: ir.Module) -> None:
    for operation in operations.walk(module.operation):
        first = _FIRST_INDEX.get(operation.name, len(operation.operands))
        for number in range(first, len(operation.operands)):
            indices = ir.RankedTensorType(operation.operands[number].type)
            # An index with open sizes is no constant.
            if str(indices.element_type).startswith("ui") and indices.has_static_shape:
                with operation.context, operation.location, ir.InsertionPoint(operation):
                    operation.operands[number] = _signed(operation.operands[number], indices)


def _signed(indices: Any, unsigned: ir.RankedTensorType) -> Any:
    width = ir.IntegerType(unsigned.element_type).width
    if width == 64:
        most = ir.IntegerAttr.get(unsigned.element_type, _MOST)
        limit = stablehlo.constant(ir.DenseElementsAttr.get_splat(unsigned, most))
        indices = stablehlo.minimum(indices, limit)
    signed = ir.IntegerType.get_signless(32 if width < 32 else 64)
    return stablehlo.convert(ir.RankedTensorType.get(unsigned.shape, signed), indices)
