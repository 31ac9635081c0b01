"""Keeps XLA from fusing where that repeats costly work, or takes it out of the vectors."""

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import PERMUTATIONS, Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import expressions

# With fewer elements, another kernel costs more than it saves.
_LEAST_REPEATED, _LEAST_REDUCED = 1024, 4096


def before_broadcast(graph: Graph, call: Operation) -> Operation | None:
    """XLA would call libm again for each copy, as for each head and layer of a rotary embedding."""
    if call.opcode not in expressions.LIBM_OPCODES or call in graph.constants:
        return None
    pending, copies = [call], 0
    while pending:
        for user in graph.users[pending.pop()]:
            pending += [user] if user.opcode in (*PERMUTATIONS, "convert") else []
            copies += user.size if user.opcode == "broadcast" else 0
    return build.behind_barrier(call) if copies - call.size >= _LEAST_REPEATED else None


def before_argmax(graph: Graph, reduce: Operation) -> Operation | None:
    """A reduction of several arrays takes one element at a time, and so would all that it fuses."""
    if (
        reduce.opcode != "reduce"
        or reduce.dtype != "tuple"
        or reduce.operands[0] in graph.constants
    ):
        return None
    values, *others = reduce.operands
    if values.size < _LEAST_REDUCED or not _is_costly(values):
        return None
    return reduce.but(operands=(build.behind_barrier(values), *others))


def after_cumulative_sum(graph: Graph, window: Operation) -> Operation | None:
    """XLA adds the totals of its blocks last, by indices that keep a loop out of the vectors."""
    if window.opcode != "reduce-window" or window.dtype == "tuple" or window.size < _LEAST_REDUCED:
        return None
    last = window.window[-1]
    is_cumulative = last.size == window.shape[-1] == last.padding + last.padding_after + 1 > 1
    is_fused = any(user.opcode in ELEMENTWISE for user in graph.users[window])
    return build.behind_barrier(window) if is_cumulative and is_fused else None


RULES = (before_broadcast, before_argmax, after_cumulative_sum)


def _is_costly(value: Operation, depth: int = 6) -> bool:
    if value.opcode not in (*ELEMENTWISE, "reshape") or not depth:
        return False
    is_slow = value.opcode in expressions.POLYNOMIAL_OPCODES
    return is_slow or any(_is_costly(each, depth - 1) for each in value.operands)
