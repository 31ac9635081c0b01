"""Counts and unrolls loops, and changes what a loop or a conditional is passed.

What these give has calls in it, which structure.flattened then inlines."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Operation

# Calls a computation on the argument that it had so far, and on the values that are passed besides.
Caller = Callable[[Computation, Operation, Sequence[Operation]], Operation]


def index_in_state(value: Operation) -> int | None:
    is_element = value.opcode == "get-tuple-element" and value.operands[0].parameter is not None
    return value.tuple_index if is_element else None


@dataclasses.dataclass(frozen=True)
class CountedLoop:
    trips: int
    # Each counter's values, by its index in the state.
    counters: Mapping[int, range]


def as_counted(graph: Graph, loop: Operation) -> CountedLoop | None:
    """If it counts up to a constant in steps of 1, as those of `scan` do."""
    if loop.opcode != "while":
        return None
    (start,), (body, condition) = loop.operands, loop.computations
    if not start.opcode == body[-1].opcode == "tuple" or any(o.has_side_effect for o in condition):
        return None
    firsts = {
        index: int(graph.integers[first])
        for index, (first, later) in enumerate(zip(start.operands, body[-1].operands, strict=True))
        if first in graph.integers and _adds_one(graph, later, index)
    }
    if condition[-1].attributes.get("comparison_direction") != "LT":
        return None
    counter, bound = condition[-1].operands
    if (index := index_in_state(counter)) not in firsts or bound not in graph.integers:
        return None
    trips = int(graph.integers[bound]) - firsts[index]
    counters = {each: range(first, first + trips) for each, first in firsts.items()}
    stays_in_range = all(values.stop < 1 << 31 for values in counters.values())
    return CountedLoop(trips, counters) if trips > 0 and stays_in_range else None


def _adds_one(graph: Graph, value: Operation, index: int) -> bool:
    if value.opcode != "add" or value.shape or value.dtype not in ("s32", "s64"):
        return False
    counter, step = value.operands
    return index_in_state(counter) == index and bool(graph.integers.get(step) == 1)


def unrolled(loop: Operation, counted: CountedLoop) -> Operation:
    (state,) = loop.operands
    for trip in range(counted.trips):
        elements = build.elements_of(state)
        for index, values in counted.counters.items():
            elements[index] = build.constant(values[trip], elements[index].dtype)
        state = build.called(loop.computations[0], build.tuple_of(*elements))
    return state


def in_pairs(loop: Operation, counted: CountedLoop) -> Operation:
    """The same with two trips in each, which it counts before the rest of its state."""
    (state,), body = loop.operands, loop.computations[0]

    def twice(longer: Operation) -> Operation:
        count, *rest = build.elements_of(longer)
        after = build.called(body, build.called(body, build.tuple_of(*rest)))
        following = build.apply("add", count, build.constant(1, "s32"))
        return build.tuple_of(following, *build.elements_of(after))

    def goes_on(longer: Operation) -> Operation:
        pairs = build.constant(counted.trips // 2, "s32")
        return build.compare(build.elements_of(longer)[0], "LT", pairs)

    state = build.called(body, state) if counted.trips % 2 else state
    start = build.tuple_of(build.constant(0, "s32"), *build.elements_of(state))
    functions = tuple(build.function(each, start.type) for each in (twice, goes_on))
    paired = build.operation("while", start.type, start, computations=functions)
    return build.tuple_of(*build.elements_of(paired)[1:])


def parts_of(value: Operation) -> Sequence[Operation]:
    """Of the state of a loop or the argument of a branch, which may be one array."""
    if value.opcode == "tuple":
        return value.operands
    return build.elements_of(value) if value.dtype == "tuple" else [value]


def arguments_of(holder: Operation) -> list[tuple[Operation, Computation]]:
    """Each branch of a conditional, or the body of a loop, with what it is passed."""
    if holder.opcode == "while":
        return [(holder.operands[0], holder.computations[0])]
    is_conditional = holder.opcode == "conditional"
    return (
        list(zip(holder.operands[1:], holder.computations, strict=True)) if is_conditional else []
    )


def with_other_arguments(
    holder: Operation,
    inlined: Callable[[Operation], Mapping[int, Operation]],
    added: Sequence[Operation] = (),
    call: Caller = lambda body, argument, _: build.called(body, argument),
) -> Operation:
    """`inlined` gives the parts of an argument that are computed inside instead, by their indices.
    These depend on no parameter, and a loop does not change them. `added` are passed besides."""

    def passed(argument: Operation, left_out: Mapping[int, Operation]) -> list[Operation]:
        return [part for index, part in enumerate(parts_of(argument)) if index not in left_out]

    def restored(like: Operation, parts: Sequence[Operation]) -> Operation:
        known, others = inlined(like), iter(parts)
        whole = [known.get(index) or next(others) for index in range(len(parts_of(like)))]
        return build.tuple_of(*whole) if like.dtype == "tuple" else whole[0]

    def wrapped(old: Operation, body: Computation, gives_state: bool) -> Computation:
        def function(state: Operation) -> Operation:
            parts = build.elements_of(state)
            more = parts[len(parts) - len(added) :]
            result = call(body, restored(old, parts), more)
            return build.tuple_of(*passed(result, inlined(old)), *more) if gives_state else result

        return build.function(function, new_argument(old).type)

    def new_argument(old: Operation) -> Operation:
        return build.tuple_of(*passed(old, inlined(old)), *added)

    if holder.opcode == "conditional":
        pairs = arguments_of(holder)
        return holder.but(
            operands=(holder.operands[0], *(new_argument(old) for old, _ in pairs)),
            computations=tuple(wrapped(old, body, False) for old, body in pairs),
        )
    (old,), (body, condition) = holder.operands, holder.computations
    start, inside = new_argument(old), (wrapped(old, body, True), wrapped(old, condition, False))
    loop = holder.but(**start.type._asdict(), operands=(start,), computations=inside)
    return restored(old, build.elements_of(loop))
