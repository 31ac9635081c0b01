"""Inlines calls, and removes tuples, operations that do nothing and operations that repeat."""

from collections.abc import Sequence

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import MOVES, Graph
from jax_to_ir.native.graph.operations import Computation, Location, Operation, Type
from jax_to_ir.native.graph.rewriting import computation_of, in_order

# Comparing larger constants would take longer than it could save.
_MOST_COMPARED_BYTES = 4096
# Comparing loops or branches would compare the constants inside them.
_NEVER_MERGED = ("conditional", "custom-call", "opt-barrier", "while")


def flattened(graph: Graph) -> Graph:
    return Graph(_Flattener().computation(graph.entry, Location()))


class _Flattener:
    """Of one computation, and the functions that it calls."""

    def __init__(self) -> None:
        self._known: dict[object, Operation] = {}
        self._kept: list[Operation] = []

    def computation(self, body: Computation, caller: Location) -> Computation:
        numbered = {each.parameter: each.type for each in body if each.parameter is not None}
        parameters = [build.parameter(n, _row_major(numbered[n])) for n in sorted(numbered)]
        root = self._inlined(body, parameters, caller)
        return computation_of(root, parameters + self._kept)

    def _inlined(
        self, body: Computation, arguments: Sequence[Operation], caller: Location
    ) -> Operation:
        new: dict[Operation, Operation] = {}
        for old in in_order(body):
            operands, location = [new[each] for each in old.operands], _below(caller, old.location)
            if old.parameter is not None:
                new[old] = arguments[old.parameter]
            elif old.opcode == "call":
                new[old] = self._inlined(old.computations[0], operands, location)
            else:
                new[old] = _passed_through(old, operands) or self._copy(
                    old, operands, location, caller
                )
        return new[body[-1]]

    def _copy(
        self, old: Operation, operands: list[Operation], location: Location, caller: Location
    ) -> Operation:
        # The layouts of a custom call are a contract with its handler. XLA chooses all others.
        result = old.type if old.opcode == "custom-call" else _row_major(old.type)
        copy = old.but(
            **result._asdict(),
            operands=tuple(operands),
            computations=tuple(_Flattener().computation(c, caller) for c in old.computations),
            location=location,
        )
        if copy.has_side_effect:
            self._kept.append(copy)
        if copy.has_side_effect or old.opcode in _NEVER_MERGED:
            return copy
        if old.value is not None and old.value.nbytes > _MOST_COMPARED_BYTES:
            return self._known.setdefault(id(old.value), copy)
        return self._known.setdefault((copy.fingerprint, *operands), copy)


def _passed_through(operation: Operation, operands: Sequence[Operation]) -> Operation | None:
    """The earlier operation whose result it only hands on."""
    if operation.opcode == "get-tuple-element" and operands[0].opcode == "tuple":
        return operands[0].operands[operation.tuple_index]
    if operation.opcode not in (*MOVES, "bitcast-convert", "convert", "slice"):
        return None
    (operand,) = operands
    is_in_order = list(operation.dimensions) == sorted(operation.dimensions)
    is_alike = (operand.dtype, operand.shape) == (operation.dtype, operation.shape)
    return operand if is_alike and is_in_order else None


def _row_major(of_type: Type) -> Type:
    elements = tuple(map(_row_major, of_type.elements))
    return Type(of_type.dtype, of_type.shape, tuple(range(len(of_type.shape))), elements)


def _below(caller: Location, own: Location) -> Location:
    """JAX shares one function among the calls of a jit, so its locations start at that function."""
    if not any(caller):
        return own
    is_whole = own.stack[: len(caller.stack)] == caller.stack
    scopes = [own.scope] if own.scope.startswith(caller.scope) else [caller.scope, own.scope]
    scope = "/".join(filter(None, scopes))
    return Location(scope, own.stack if is_whole else caller.stack + own.stack)
