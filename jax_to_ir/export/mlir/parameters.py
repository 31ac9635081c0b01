"""The parameters of a module's `main` function."""

from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations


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
        for entry in operations.entries(attributes[index]) if attributes else []:
            if entry.name == "tf.aliasing_output":
                donated[leaf.name] = outputs[ir.IntegerAttr(entry.attr).value].name
            elif entry.name == "jax.buffer_donor":
                donated[leaf.name] = None
    return donated
