"""Passes one more value through a call, a loop or a conditional.

MLIR cannot add a result to an operation, so each function here replaces it with a longer one."""

from collections.abc import Sequence
from typing import Any

from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations


def block_of(operation: ir.Operation, region: int = 0) -> ir.Block:
    block: ir.Block = operation.regions[region].blocks[0]
    return block


def terminator_of(block: ir.Block) -> ir.Operation:
    return block.operations[len(block.operations) - 1].operation


def return_also(block: ir.Block, *values: Any) -> None:
    old = terminator_of(block)
    operands = [*old.operands, *values]
    ir.Operation.create(old.name, operands=operands, loc=old.location, ip=ir.InsertionPoint(old))
    old.erase()


def extended(
    operation: ir.Operation, operands: Sequence[Any], types: Sequence[Any]
) -> ir.Operation:
    """Replaces it by one with more operands and results, which takes over its regions."""
    longer = ir.Operation.create(
        operation.name,
        results=[*operation.results.types, *types],
        operands=[*operation.operands, *operands],
        attributes={name: operation.attributes[name] for name in operation.attributes},
        regions=len(operation.regions),
        loc=operation.location,
        ip=ir.InsertionPoint(operation),
    )
    for old, new in zip(operation.regions, longer.regions, strict=True):
        old.blocks[0].append_to(new)
    operations.replace(operation, list(longer.results)[: len(operation.results)])
    return longer.operation


def update_signature(function: ir.Operation) -> None:
    """After its block has been given more arguments or results."""
    block = block_of(function)
    sides = {
        "arg_attrs": list(block.arguments.types),
        "res_attrs": [value.type for value in terminator_of(block).operands],
    }
    signature = ir.FunctionType.get(sides["arg_attrs"], sides["res_attrs"])
    function.attributes["function_type"] = ir.TypeAttr.get(signature)
    for name, types in sides.items():
        if name in function.attributes:
            old = list(ir.ArrayAttr(function.attributes[name]))
            more = [ir.DictAttr.get({})] * (len(types) - len(old))
            function.attributes[name] = ir.ArrayAttr.get([*old, *more])


def inline(block: ir.Block, arguments: Sequence[Any], before: ir.Operation) -> list[Any]:
    """Moves the block's operations out of it, and gives what it would have returned."""
    for parameter, argument in zip(block.arguments, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *body, terminator = list(block.operations)
    for operation in body:
        operation.move_before(before)
    return list(terminator.operands)


def test_at_the_end(loop: ir.Operation) -> tuple[list[ir.Operation], ir.Operation]:
    """Moves a loop's condition to before the loop and to the end of its body.

    The condition that remains only reads the result, which becomes the last part of the state.
    Returns the operations that now come before the loop, and the loop."""

    def copy_condition(state: Sequence[Any], before: ir.Operation) -> tuple[list[Any], Any]:
        copy = loop.clone(ir.InsertionPoint(loop)).operation
        *moved, _ = (each.operation for each in block_of(copy).operations)
        (goes_on,) = inline(block_of(copy), state, before)
        copy.erase()
        return moved, goes_on

    first_test, first = copy_condition(list(loop.operands), loop)
    end = terminator_of(block_of(loop, 1))
    return_also(block_of(loop, 1), copy_condition(list(end.operands), end)[1])
    loop = extended(loop, [first], [first.type])
    block_of(loop, 1).add_argument(first.type, loop.location)
    *old, end = (each.operation for each in block_of(loop).operations)
    end.operands[0] = block_of(loop).add_argument(first.type, loop.location)
    for operation in reversed(old):
        operation.erase()
    return first_test, loop
