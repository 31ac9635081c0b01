"""Follows the result of a matmul through the elementwise operations that read it."""

import dataclasses
import heapq
from collections.abc import Iterator

from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.graph.analysis import PERMUTATIONS, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan import expressions

# An exact GELU has about a hundred.
_MOST_OPERATIONS = 256


@dataclasses.dataclass(frozen=True)
class Chain:
    """Operations on a matmul's result, of which only the last is read by anything else."""

    # For each in turn, where its elements are in the result of the call. The matmul is first.
    orders: dict[Operation, Digits]

    @property
    def root(self) -> Operation:
        return next(reversed(self.orders))


def computed_type(dtype: str) -> str:
    """Like XLA, we compute each operation on bf16 in f32, and round its result."""
    return "f32" if dtype == "bf16" else dtype


def is_tile_operation(operation: Operation, sums: str = "f32") -> bool:
    """Whether a TileFunction on sums of that type can do it on whole vectors."""
    types = [computed_type(each.dtype) for each in (*operation.operands, operation)]
    opcode = "maximum" if operation.opcode == "clamp" else operation.opcode
    return (
        bool(operation.operands)
        and all(dtype in expressions.OPCODES for dtype in types)
        and ("f64" not in types or (sums == "f64" and opcode not in expressions.FUNCTIONS))
        and opcode in expressions.OPCODES[types[-2]] - {"bitcast-convert", "remainder"}
        and all(operand.shape == operation.shape for operand in operation.operands)
        and not operation.compares_totally
    )


def chains_from(
    graph: Draft, start: Operation, order: Digits, sums: str = "f32"
) -> Iterator[Chain]:
    """Ever longer ones. The first is `start` alone."""
    orders = {start: order}
    # How many users of each are not yet in the chain.
    waiting = {start: len(graph.users[start])}
    pending = sorted(graph.position[user] for user in graph.users[start])
    yield Chain(dict(orders))
    while pending and len(orders) < _MOST_OPERATIONS:
        operation = graph.operations[heapq.heappop(pending)]
        if operation in orders:
            continue
        inside = [operand for operand in dict.fromkeys(operation.operands) if operand in orders]
        found = _order_of(operation, {orders[operand] for operand in inside}, sums)
        if found is None or operation in graph.taken or graph.roots.intersection(inside):
            return
        orders[operation], waiting[operation] = found, len(graph.users[operation])
        for operand in inside:
            waiting[operand] -= 1
            if not waiting[operand]:
                del waiting[operand]
        for user in graph.users[operation]:
            heapq.heappush(pending, graph.position[user])
        if len(waiting) == 1:
            yield Chain(dict(orders))


def is_permutation(operation: Operation) -> bool:
    """A broadcast that only adds axes of size 1 is one too."""
    return operation.opcode in PERMUTATIONS or (
        operation.opcode == "broadcast"
        and all(n == 1 or axis in operation.dimensions for axis, n in enumerate(operation.shape))
    )


def _order_of(operation: Operation, of_operands: set[Digits], sums: str) -> Digits | None:
    (order, *others) = of_operands
    if not is_permutation(operation):
        return order if is_tile_operation(operation, sums) and not others else None
    try:
        return moved(operation, order)
    except IrregularError:
        return None
