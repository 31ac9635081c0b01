"""The few changes that this tool makes to the module that JAX exports."""

from jax_to_ir.flat_function import Leaf
from jax_to_ir.jax_internals import ir


def operations(root: ir.Operation) -> list[ir.Operation]:
    """`root` and everything inside it."""
    found = []

    def visit(operation: ir.Operation) -> ir.WalkResult:
        found.append(operation)
        return ir.WalkResult.ADVANCE

    root.walk(visit)
    return found


def make_portable(module: ir.Module) -> None:
    """Drops shardings: on one device they mean nothing, and portable StableHLO lacks them."""
    for operation in operations(module.operation):
        if operation.name in ("sdy.sharding_constraint", "sdy.reshard"):
            operation.results[0].replace_all_uses_with(operation.operands[0])
            operation.erase()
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
