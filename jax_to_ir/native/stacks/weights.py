"""Makes weights as reachable as constants: any computation can name one, until XLA needs it passed.

A matcher in a loop or a branch then sees all that a function does to its weights."""

from collections.abc import Iterable, Mapping, Sequence, Set

from jax_to_ir.native.graph import build, control_flow
from jax_to_ir.native.graph.analysis import LEAST_STACKED_ELEMENTS, MOVES, Graph
from jax_to_ir.native.graph.operations import Computation, Operation, Type
from jax_to_ir.native.graph.rewriting import in_order, replaced
from jax_to_ir.native.simplify import structure

# What is done to stored weights to give a matrix. It is cheap, should it have to be repeated.
_UNPACKING = frozenset(
    {*MOVES, "add", "and", "concatenate", "constant", "convert", "multiply", "slice", "subtract"}
    | {"shift-right-arithmetic", "shift-right-logical", "weight"}
)


def weight(number: int, of_type: Type) -> Operation:
    """It stands for that parameter of the function."""
    return build.operation("weight", of_type, attributes={"number": number})


def named(graph: Graph, numbers: Set[int]) -> Graph:
    """With a `weight` in place of each of those parameters."""
    leaves = {
        each: weight(each.parameter, each.type)
        for each in graph.entry
        if each.parameter is not None and each.parameter in numbers
    }
    return Graph(replaced(graph.entry, leaves)) if leaves else graph


def sink(graph: Graph, holder: Operation) -> Operation | None:
    """A loop or a conditional unpacks its weights itself. Loading them then does that, once."""
    movable = {
        argument: {
            index: part
            for index, part in enumerate(control_flow.parts_of(argument))
            if _is_unpacked(graph, part) and (holder.opcode != "while" or _is_kept(body, index))
        }
        for argument, body in control_flow.arguments_of(holder)
    }
    if not any(movable.values()):
        return None
    return control_flow.with_other_arguments(holder, movable.__getitem__)


def _is_unpacked(graph: Graph, value: Operation) -> bool:
    if value not in graph.from_weights or value.size < LEAST_STACKED_ELEMENTS:
        return False
    steps = list(in_order([value]))
    stored = sum(each.size for each in steps if not each.operands)
    return stored >= LEAST_STACKED_ELEMENTS and all(each.opcode in _UNPACKING for each in steps)


def _is_kept(body: Computation, index: int) -> bool:
    root = body[-1]
    return root.opcode == "tuple" and control_flow.index_in_state(root.operands[index]) == index


def as_parameters(graph: Graph, more: Iterable[Operation]) -> Graph:
    """Passes each weight to where it is read. `more` are parameters that the function gains."""
    entry = (*more, *graph.entry)
    parameters = {each.parameter: each for each in entry if each.parameter is not None}
    closed = Graph(_closed(entry, parameters))
    is_passed = any(_weights_in(each) for each in graph.entry if each.computations)
    return structure.flattened(closed) if is_passed else closed


def _weights_in(operation: Operation) -> dict[int, Type]:
    return {o.attributes["number"]: o.type for o in operation.walk() if o.opcode == "weight"}


def _closed(body: Computation, values: Mapping[int, Operation]) -> Computation:
    """`values` has, by its number, what each weight is in this computation."""
    replacements = {}
    for operation in body:
        if operation.opcode == "weight":
            replacements[operation] = values[operation.attributes["number"]]
        elif needed := _weights_in(operation):
            replacements[operation] = _passing(operation, needed, values)
    return replaced(body, replacements) if replacements else body


def _passing(
    holder: Operation, needed: Mapping[int, Type], values: Mapping[int, Operation]
) -> Operation:
    def call(body: Computation, argument: Operation, passed: Sequence[Operation]) -> Operation:
        inside = {n: build.parameter(i, needed[n]) for i, n in enumerate(needed, start=1)}
        return build.called(_closed((*inside.values(), *body), inside), argument, *passed)

    added = [values[number] for number in needed]
    return control_flow.with_other_arguments(holder, lambda _: {}, added, call)
