"""The few changes that this tool makes to the module that JAX exports."""

from typing import Any

from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.export.jax_internals import ir, stablehlo


def operations(root: ir.Operation) -> list[ir.Operation]:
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


def make_portable(module: ir.Module) -> None:
    """Drops shardings: on one device they mean nothing, and portable StableHLO lacks them."""
    for operation in operations(module.operation):
        if operation.name in ("sdy.sharding_constraint", "sdy.reshard"):
            replace(operation, [operation.operands[0]])
        elif operation.name == "sdy.mesh":
            operation.erase()
        elif operation.name == "func.func":
            _drop_sharding_attributes(operation)
        else:
            for name in ("sdy.sharding", "sdy.sharding_rule"):
                if name in operation.attributes:
                    del operation.attributes[name]


def _drop_sharding_attributes(function: ir.Operation) -> None:
    for key in ("arg_attrs", "res_attrs"):
        if key in function.attributes:
            kept = [
                {a.name: a.attr for a in _entries(attributes) if not a.name.startswith("sdy.")}
                for attributes in ir.ArrayAttr(function.attributes[key])
            ]
            with function.context:
                function.attributes[key] = ir.ArrayAttr.get([ir.DictAttr.get(d) for d in kept])


def _entries(attribute: ir.Attribute) -> list[ir.NamedAttribute]:
    dictionary = ir.DictAttr(attribute)
    return [dictionary[index] for index in range(len(dictionary))]


def name_parameters(
    module: ir.Module, inputs: list[Leaf], outputs: list[Leaf]
) -> dict[str, str | None]:
    """Gives `main`'s parameters the user's names, and returns those that it donates."""
    main = ir.SymbolTable(module.operation)["main"].operation
    parameters = main.regions[0].blocks[0].arguments
    hidden = len(parameters) - len(inputs)  # The platform's index, if there are several.
    attributes = (
        ir.ArrayAttr(main.attributes["arg_attrs"]) if "arg_attrs" in main.attributes else None
    )
    donated: dict[str, str | None] = {}
    for index, leaf in enumerate(inputs, start=hidden):
        parameters[index].set_location(ir.Location.name(leaf.name, context=module.context))
        for entry in _entries(attributes[index]) if attributes else []:
            if entry.name == "tf.aliasing_output":
                donated[leaf.name] = outputs[ir.IntegerAttr(entry.attr).value].name
            elif entry.name == "jax.buffer_donor":
                donated[leaf.name] = None
    return donated
