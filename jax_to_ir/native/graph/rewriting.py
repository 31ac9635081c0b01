"""Makes a new graph from an old one and what is to change in it."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Location, Operation
from jax_to_ir.native.graph.sizes import UndecidedError

# Gives what means the same as an operation, or None. It may read any operation of that computation.
Rule = Callable[[Graph, Operation], Operation | None]


def in_order(roots: Iterable[Operation], known: Container[Operation] = ()) -> Iterator[Operation]:
    """All that they depend on that is not `known`, each after its operands."""
    seen = set()
    pending = [(root, False) for root in roots][::-1]
    while pending:
        operation, is_ready = pending.pop()
        if is_ready:
            yield operation
        elif operation not in seen and operation not in known:
            seen.add(operation)
            pending.append((operation, True))
            pending += [(operand, False) for operand in reversed(operation.operands)]


def reached(
    starts: Iterable[Operation], neighbours: Callable[[Operation], Iterable[Operation]]
) -> set[Operation]:
    found, pending = set[Operation](), list(starts)
    while pending:
        if (operation := pending.pop()) not in found:
            found.add(operation)
            pending += neighbours(operation)
    return found


def computation_of(root: Operation, kept: Iterable[Operation]) -> Computation:
    """`kept` are its parameters, and whatever else must stay though `root` does not read it."""
    others = [each for each in in_order([*kept, root]) if each is not root]
    return (*others, root)


def replaced(
    body: Computation,
    replacements: Mapping[Operation, Operation],
    reordered: Callable[[Computation], Computation] = lambda body: body,
) -> Computation:
    """A replacement may read what it replaces, and what comes before that in `body` once it is
    `reordered`. Nothing that is left unused stays."""
    new: dict[Operation, Operation] = {}

    def copy(root: Operation, location: Location) -> Operation:
        for each in in_order([root], known=new):
            operands = tuple(new[operand] for operand in each.operands)
            inside = tuple(replaced(inner, replacements, reordered) for inner in each.computations)
            located = each.location if any(each.location) or each in original else location
            if (operands, inside, located) == (each.operands, each.computations, each.location):
                new[each] = each
            else:
                new[each] = each.but(operands=operands, computations=inside, location=located)
        return new[root]

    original = set(body)
    kept = [each for each in body if each.parameter is not None]
    for operation in reordered(body):
        new[operation] = copy(replacements.get(operation, operation), operation.location)
        if operation.has_side_effect:
            kept.append(new[operation])
    return computation_of(new[body[-1]], kept)


def rewritten(graph: Graph, *rules: Rule) -> Graph:
    """Offers each operation to the rules until one applies. If none ever does, gives `graph`."""
    replacements = {}
    for operation in graph.operations:
        found = (_applied(rule, graph, operation) for rule in rules)
        if replacement := next(filter(None, found), None):
            replacements[operation] = replacement
    return Graph(replaced(graph.entry, replacements)) if replacements else graph


def _applied(rule: Rule, graph: Graph, operation: Operation) -> Operation | None:
    """A rule does not apply if that depends on the values of symbolic dimensions."""
    try:
        return rule(graph, operation)
    except UndecidedError:
        return None
