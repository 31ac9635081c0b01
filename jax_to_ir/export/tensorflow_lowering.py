"""Lowers jax2tf.call_tf to StableHLO that can be saved, and that is the same on every machine."""

from collections.abc import Callable
from typing import Any

from jax_to_ir.export import jax_internals
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations


def lowering_rules() -> list[tuple[Any, Callable[..., Any]]]:
    if not (found := jax_internals.call_tf_lowering()):
        return []
    primitive, rule = found

    def tidily(context: Any, *arguments: Any, **parameters: Any) -> Any:
        functions = context.module_context.module.body.operations
        earlier = {str(each.attributes["sym_name"]) for each in functions}
        results = rule(context, *arguments, **parameters)
        for each in functions:
            if str(each.attributes["sym_name"]) not in earlier:
                _tidy(each.operation)
        return results

    return [(primitive, tidily)]


def _tidy(function: ir.Operation) -> None:
    """StableHLO has no copy, and each location is the absolute path of a file of TensorFlow's."""
    unknown = ir.Location.unknown()
    for operation in operations.walk(function):
        operation.location = unknown
        for block in (block for region in operation.regions for block in region):
            for argument in block.arguments:
                argument.set_location(unknown)
        if operation.name == "mhlo.copy":
            operations.replace(operation, list(operation.operands))
