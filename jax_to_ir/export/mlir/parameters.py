"""The parameters of a module's `main` function."""

from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations

_ALIAS = "tf.aliasing_output"


def donate_refs(module: ir.Module, inputs: list[Leaf], outputs: list[Leaf]) -> None:
    """Each jax.Ref shares its memory with its own output. JAX would pair them by type alone."""
    positions = {leaf.path: index for index, leaf in enumerate(outputs)}
    aliases = {i: positions[leaf.updated_path] for i, leaf in enumerate(inputs) if leaf.is_ref}
    if not aliases:
        return
    main = ir.SymbolTable(module.operation)["main"].operation
    count = len(main.regions[0].blocks[0].arguments)
    old = ir.ArrayAttr(main.attributes["arg_attrs"]) if "arg_attrs" in main.attributes else None
    dictionaries = []
    with module.context:
        for number in range(count):
            entries = {e.name: e.attr for e in operations.entries(old[number])} if old else {}
            if _ALIAS in entries and ir.IntegerAttr(entries[_ALIAS]).value in aliases.values():
                del entries[_ALIAS]
            if (output := aliases.get(number - count + len(inputs))) is not None:
                entries[_ALIAS] = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), output)
            dictionaries.append(ir.DictAttr.get(entries))
        main.attributes["arg_attrs"] = ir.ArrayAttr.get(dictionaries)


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
            if entry.name == _ALIAS:
                donated[leaf.name] = outputs[ir.IntegerAttr(entry.attr).value].name
            elif entry.name == "jax.buffer_donor":
                donated[leaf.name] = None
    return donated
