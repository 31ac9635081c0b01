"""Removes shardings: on one device they mean nothing, and portable StableHLO lacks them."""

from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations


def remove(module: ir.Module) -> None:
    for operation in operations.walk(module.operation):
        if operation.name in ("sdy.sharding_constraint", "sdy.reshard"):
            operations.replace(operation, [operation.operands[0]])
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
                {
                    a.name: a.attr
                    for a in operations.entries(attributes)
                    if not a.name.startswith("sdy.")
                }
                for attributes in ir.ArrayAttr(function.attributes[key])
            ]
            with function.context:
                function.attributes[key] = ir.ArrayAttr.get([ir.DictAttr.get(d) for d in kept])
