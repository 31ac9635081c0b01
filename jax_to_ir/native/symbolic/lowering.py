"""Turns all that is left of symbolic dimensions into calls, on arrays that XLA cannot look into.

To XLA such an array is as many bytes as it can ever have. Its true elements are dense at the start
of those, so XLA still plans the memory, runs loops and branches, and compiles all of fixed size."""

import collections
import functools
import math
from collections.abc import Mapping

from jax_to_ir.native.fusion import sorts
from jax_to_ir.native.fusion.runtime_calls import RuntimeCalls, fixed_layouts
from jax_to_ir.native.graph import build, sizes
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Operation, Type
from jax_to_ir.native.graph.rewriting import Rule, computation_of, rewritten
from jax_to_ir.native.loops import calls as loop_calls
from jax_to_ir.native.loops import grouping
from jax_to_ir.native.loops.refusals import refusal
from jax_to_ir.native.settings import Options
from jax_to_ir.native.simplify import structure
from jax_to_ir.native.symbolic import expansions, tiles
from jax_to_ir.native.symbolic.routines import Routines
from jax_to_ir.native.xla import kernel_hints
from jax_to_ir.signature.dtypes import bits_of

Shape = tuple[int, ...]
# These hand on arrays of any size.
_WIRING = (
    "conditional",
    "custom-call",
    "get-tuple-element",
    "opt-barrier",
    "parameter",
    "tuple",
    "while",
)


def only_where(is_symbolic: bool, rule: Rule) -> Rule:
    return lambda graph, each: rule(graph, each) if each.touches_symbolic == is_symbolic else None


def to_calls(
    graph: Graph, calls: RuntimeCalls, handlers: Mapping[str, str], options: Options
) -> Graph:
    rules = (functools.partial(sorts.to_radix_sort, calls), Routines(calls, handlers).to_call)
    rules_in_turn = [
        only_where(True, each) for each in (*rules, expansions.expanded, tiles.in_tiles)
    ]
    while (changed := rewritten(graph, *rules_in_turn)) is not graph:
        graph = structure.flattened(changed)
    for operation in graph.operations:
        if operation.is_symbolic and bits_of(operation.dtype) < 8:
            raise refusal(operation, f"an operation in {operation.dtype}")
        if _is_for_loops(operation) and not grouping.can_compute(operation):
            raise refusal(operation, f"`{operation.opcode}`")
    return structure.flattened(loop_calls.to_calls(graph, _is_for_loops, calls, options))


def _is_for_loops(operation: Operation) -> bool:
    """A bitcast to another width changes no byte."""
    if operation.opcode == "bitcast-convert" and operation.shape != operation.operands[0].shape:
        return False
    return operation.touches_symbolic and operation.opcode not in _WIRING


def opaque(graph: Graph) -> tuple[Graph, dict[Shape, int]]:
    """With the true number of bytes for each shape that stands for a symbolic one."""
    types = (t for each in graph.operations for t in (each.type, *each.elements))
    eraser = _Eraser(max(len(each.shape) for each in types))
    erased = Graph(eraser.computation(graph.entry))
    return erased, {shape: size for size, shape in eraser.shapes.items()}


class _Eraser:
    def __init__(self, highest_rank: int) -> None:
        """Axes of size 1 tell these shapes from all others, and from one another."""
        self.shapes: dict[int, Shape] = {}
        self._ones = collections.defaultdict[int, int](lambda: highest_rank + 2)

    def computation(self, body: Computation) -> Computation:
        new: dict[Operation, Operation] = {}
        for old in body:
            new[old] = self._operation(old, tuple(new[each] for each in old.operands))
        kept = (new[each] for each in body if each.parameter is not None or each.has_side_effect)
        return computation_of(new[body[-1]], kept)

    def _operation(self, old: Operation, operands: tuple[Operation, ...]) -> Operation:
        computations, attributes = (
            tuple(map(self.computation, old.computations)),
            dict(old.attributes),
        )
        if old.opcode in ("bitcast-convert", "reshape") and old.touches_symbolic:
            erased = old.but(**self._type(old.type)._asdict())
            assert not old.size or operands[0].type == erased.type
            return operands[0] if old.size else build.filled(erased, 0)
        if attributes.get("constrain_layout") and old.touches_symbolic:
            attributes |= fixed_layouts(operands)
        if old.opcode == "while" and any(each.touches_symbolic for each in old.walk()):
            attributes |= kernel_hints.STAYS_A_LOOP
        if old.opcode == "conditional" and old.is_symbolic:
            computations = (_kept_as_branch(computations[0]), *computations[1:])
        changes = {"operands": operands, "computations": computations, "attributes": attributes}
        return old.but(**self._type(old.type)._asdict(), **changes)

    def _type(self, of_type: Type) -> Type:
        if not sizes.is_symbolic(size := math.prod(of_type.shape) * bits_of(of_type.dtype) // 8):
            shape = [sizes.most(each) for each in of_type.shape]
            return of_type._replace(
                shape=tuple(shape), elements=tuple(map(self._type, of_type.elements))
            )
        if size not in self.shapes:
            self._ones[most := sizes.most(size)] += 1
            self.shapes[size] = (most, *[1] * self._ones[most])
        return build.row_major("u8", self.shapes[size])


def _kept_as_branch(body: Computation) -> Computation:
    """XLA would make a select of branches that only hand on arrays, and read all their bytes."""
    return (*body, build.behind_barrier(body[-1]))
