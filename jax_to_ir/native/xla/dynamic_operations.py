"""Gets StableHLO with dynamic shapes through XLA's conversion to HLO, which takes only fixed ones.

Every dynamic size becomes one number that no other size is. Most operations on such arrays then
become custom calls that describe them, and symbolic/shapes.py finds the true sizes."""

import io
import itertools
import json
from collections.abc import Iterator
from typing import Any

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import stablehlo

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.signature.call_targets import DYNAMIC, SHAPE_OPERANDS

_LEAST_STAND_IN = 61
# The conversion would find these invalid, or might fold them into something of the stand-in size.
_DESCRIBED = {each.replace("-", "_") for each in ELEMENTWISE - {"reduce-precision"}}.union(
    """broadcast_in_dim concatenate convolution dynamic_broadcast_in_dim dynamic_conv dynamic_gather
    dynamic_iota dynamic_pad dynamic_reshape dynamic_slice dynamic_update_slice fft gather
    get_dimension_size pad real_dynamic_slice reduce reduce_window reshape reverse scatter
    select_and_scatter slice transpose""".split()  # noqa: SIM905
)
_DIMENSION_NUMBERS = (
    stablehlo.ConvDimensionNumbers,
    stablehlo.DotDimensionNumbers,
    stablehlo.GatherDimensionNumbers,
    stablehlo.ScatterDimensionNumbers,
)


def with_fixed_shapes(serialized: bytes) -> bytes:
    with _context() as context:
        module = stablehlo.deserialize_portable_artifact(context, serialized)
        numbers = itertools.count()
        for function in [each.operation for each in module.body.operations]:
            is_main = _plain(dict(function.attributes).get("sym_name")) == "main"
            for operation in list(_inside(function)):
                with operation.location, ir.InsertionPoint(operation):
                    _rewrite(operation, is_main, module, numbers)
        operations = list(_inside(module.operation))
        types = {value.type for operation in operations for value in _values(operation)}
        taken = {
            size for each in types if isinstance(each, ir.RankedTensorType) for size in each.shape
        }
        stand_in = next(size for size in itertools.count(_LEAST_STAND_IN) if size not in taken)
        for operation in operations:
            _fix_types(operation, stand_in)
        output = io.BytesIO()
        module.operation.write_bytecode(output)
    return output.getvalue()


def _context() -> ir.Context:
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    context = ir.Context()
    context.append_dialect_registry(registry)
    context.load_all_available_dialects()
    stablehlo.register_dialect(context)
    return context


def _inside(holder: Any) -> Iterator[Any]:
    """Each after those inside it."""
    for block in (block for region in holder.regions for block in region.blocks):
        for operation in (each.operation for each in block.operations):
            yield from _inside(operation)
            yield operation


def _values(operation: Any) -> list[Any]:
    blocks = (block for region in operation.regions for block in region.blocks)
    return [*operation.results, *(each for block in blocks for each in block.arguments)]


def _is_dynamic(of_type: Any) -> bool:
    return isinstance(of_type, ir.RankedTensorType) and not of_type.has_static_shape


def _rewrite(operation: Any, is_in_main: bool, module: Any, numbers: Iterator[int]) -> None:
    name, attributes = operation.name.removeprefix("stablehlo."), operation.attributes
    values = [*operation.operands, *operation.results]
    called = {"composite": "name", "custom_call": "call_target_name"}.get(name)
    target = attributes[called].value if called else ""
    if target == "shape_assertion" and is_in_main:  # The library makes these checks itself.
        operation.erase()
    elif target == "shape_assertion":
        _describe(operation, target, module, numbers)
    elif not any(_is_dynamic(value.type) for value in values):
        pass
    elif name in _DESCRIBED or (name == "dot_general" and any(0 in v.type.shape for v in values)):
        _describe(operation, name, module, numbers)
    elif target.startswith("stablehlo.dynamic_") or target.lower().endswith(("top_k", "topk")):
        _describe(operation, target.rpartition(".")[2].lower(), module, numbers)
    elif "indices_of_shape_operands" in attributes:
        count = ir.StringAttr.get(str(len(attributes["indices_of_shape_operands"])))
        attributes["mhlo.frontend_attributes"] = ir.DictAttr.get({SHAPE_OPERANDS: count})


def _describe(operation: Any, name: str, module: Any, numbers: Iterator[int]) -> None:
    """Its last operands stand for its regions, since a custom call has only one computation."""
    described = {key: _plain(operation.attributes[key]) for key in operation.attributes}
    functions = [
        _as_function(each, f"region.{next(numbers)}", module) for each in operation.regions
    ]
    if "called_computations" in operation.attributes:
        functions += operation.attributes["called_computations"]
    nothing = [ir.RankedTensorType.get([], ir.IntegerType.get_signless(1))]
    regions = [
        _call("region", nothing, [], called_computations=ir.ArrayAttr.get([each])).result
        for each in functions
    ]
    call = _call(
        name,
        operation.results.types,
        [*operation.operands, *regions],
        backend_config=ir.StringAttr.get(json.dumps(described)),
        has_side_effect=ir.BoolAttr.get(not operation.results),
    )
    for old, new in zip(operation.results, call.results, strict=True):
        old.replace_all_uses_with(new)
    operation.erase()


def _call(name: str, results: Any, operands: Any, **attributes: Any) -> Any:
    attributes["call_target_name"] = ir.StringAttr.get(DYNAMIC + name)
    return ir.Operation.create("stablehlo.custom_call", results, operands, attributes)


def _plain(attribute: Any) -> Any:
    """As JSON can hold it."""
    for kind in _DIMENSION_NUMBERS:
        if kind.isinstance(attribute):
            fields = (
                name
                for name in vars(kind)
                if name.endswith(("dim", "dims", "map", "sion", "sions"))
            )
            return {
                name.replace("scattered", "scatter"): getattr(kind(attribute), name)
                for name in fields
            }
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.StringAttr):
        return attribute.value
    if isinstance(attribute, ir.DictAttr):
        return {attribute[i].name: _plain(attribute[i].attr) for i in range(len(attribute))}
    is_list = isinstance(
        attribute, ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr | ir.DenseIntElementsAttr
    )
    return list(attribute) if is_list else str(attribute)


def _as_function(region: Any, name: str, module: Any) -> Any:
    (block,) = region.blocks
    own = {value for each in block.operations for value in each.results} | set(block.arguments)
    for operation in [each.operation for each in block.operations]:
        for number, operand in enumerate(operation.operands):
            if operand not in own:  # Only a constant comes from outside.
                copy = operand.owner.operation.clone(ir.InsertionPoint(operation))
                operation.operands[number] = copy.results[0]
    end = block.operations[len(block.operations) - 1].operation
    signature = ir.FunctionType.get(block.arguments.types, [each.type for each in end.operands])
    ir.Operation.create("func.return", operands=list(end.operands), ip=ir.InsertionPoint(end))
    end.erase()
    attributes = {
        "function_type": ir.TypeAttr.get(signature),
        "sym_name": ir.StringAttr.get(name),
        "sym_visibility": ir.StringAttr.get("private"),
    }
    place = ir.InsertionPoint(module.body)
    block.append_to(
        ir.Operation.create("func.func", attributes=attributes, regions=1, ip=place).regions[0]
    )
    return ir.FlatSymbolRefAttr.get(name)


def _fix_types(operation: Any, stand_in: int) -> None:
    def fixed(of_type: Any) -> Any:
        if not _is_dynamic(of_type):
            return of_type
        # The conversion would replace an empty array with a constant, and lose its other sizes.
        shape = [size if size > 0 else stand_in for size in of_type.shape]
        return ir.RankedTensorType.get(shape, of_type.element_type, loc=operation.location)

    for value in _values(operation):
        value.set_type(fixed(value.type))
    if "function_type" in operation.attributes:
        old = operation.attributes["function_type"].value
        inputs, results = ([fixed(each) for each in side] for side in (old.inputs, old.results))
        operation.attributes["function_type"] = ir.TypeAttr.get(
            ir.FunctionType.get(inputs, results)
        )
