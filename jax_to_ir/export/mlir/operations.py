"""Helpers that read and replace MLIR operations."""

from typing import Any

from jax_to_ir.export.jax_internals import ir, stablehlo


def walk(root: ir.Operation) -> list[ir.Operation]:
    """`root` and everything inside it."""
    found = []

    def visit(operation: ir.Operation) -> ir.WalkResult:
        found.append(operation)
        return ir.WalkResult.ADVANCE

    root.walk(visit)
    return found


def target_of(custom_call: ir.Operation) -> str:
    target: str = ir.StringAttr(custom_call.attributes["call_target_name"]).value
    return target


def callee_of(operation: ir.Operation) -> str:
    """The name of the function that it calls, or nothing."""
    attribute = {"func.call": "callee", "stablehlo.composite": "decomposition"}.get(operation.name)
    return ir.FlatSymbolRefAttr(operation.attributes[attribute]).value if attribute else ""


def replace(operation: ir.Operation, values: list[Any]) -> None:
    for result, value in zip(operation.results, values, strict=True):
        result.replace_all_uses_with(value)
    operation.erase()


def zeros_for(operation: ir.Operation) -> Any:
    """Zeros of the type of its result, which has the open sizes of its first operand."""
    wanted = ir.RankedTensorType(operation.result.type)
    with operation.context, operation.location, ir.InsertionPoint(operation):
        scalar = ir.RankedTensorType.get([], ir.IntegerType.get_signless(1))
        false = stablehlo.constant(ir.DenseElementsAttr.get_splat(scalar, ir.BoolAttr.get(False)))
        zero = stablehlo.convert(ir.RankedTensorType.get([], wanted.element_type), false)
        if wanted.has_static_shape:
            return stablehlo.broadcast_in_dim(wanted, zero, [])
        one_size = ir.RankedTensorType.get([1], ir.IntegerType.get_signless(32))
        sizes = [
            stablehlo.reshape(one_size, stablehlo.get_dimension_size(operation.operands[0], axis))
            for axis in range(wanted.rank)
        ]
        return stablehlo.dynamic_broadcast_in_dim(wanted, zero, stablehlo.concatenate(sizes, 0), [])


def entries(attribute: ir.Attribute) -> list[ir.NamedAttribute]:
    dictionary = ir.DictAttr(attribute)
    return [dictionary[index] for index in range(len(dictionary))]
