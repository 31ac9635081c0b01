"""Gives our own loops the work on large arrays of fixed size that XLA's kernels do slowly.

Those call libm for each element, copy what is joined, and have only the vectors of `cpu`."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from jax_to_ir.native.fusion.runtime_calls import RuntimeCalls
from jax_to_ir.native.graph import build, control_flow, slices
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import rewritten
from jax_to_ir.native.loops import arithmetic, grouping, schedule
from jax_to_ir.native.loops import calls as loop_calls
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.settings import Options
from jax_to_ir.native.simplify import structure
from jax_to_ir.native.straight_line import suitability
from jax_to_ir.native.symbolic import expansions

# Below this, random numbers are part of a small function, which may run in lanes.
_LEAST_RANDOM_ELEMENTS = 1024
_MOST_ROUNDS = 8
_BIT_MIXING = frozenset(
    {
        "add",
        "broadcast",
        "get-tuple-element",
        "or",
        "shift-left",
        "shift-right-logical",
        "subtract",
        "xor",
    }
)
# Of a row that a gather or a scatter moves. XLA moves single elements as well as we do.
_LEAST_ROW = 8
_MOST_REPEATED_OPERATIONS, _MOST_TAPS = 300, 25
_SLOW = schedule.SLOW | {"divide", "rsqrt", "sqrt"}
_SLOW |= {"concatenate", "pad", "reduce", "reduce-window", "scatter", "windows"}


def is_enabled(options: Options) -> bool:
    return options.settings.choice("large_arrays") == "loops" and not options.target.is_bare_metal


def random_numbers_to_calls(graph: Graph, calls: RuntimeCalls, options: Options) -> Graph:
    """All of threefry's rounds become one nest, with the distribution that is made of its bits."""
    if (unrolled := rewritten(graph, _unroll_rounds)) is graph:
        return graph
    graph = rewritten(structure.flattened(unrolled), _with_known_scalar)
    eligible, ours = _Eligible(graph), set[Operation]()

    def made_of_ours(each: Operation) -> bool:
        large = (o for o in each.operands if o.opcode not in ("broadcast", "constant"))
        return eligible(each) and each.opcode != "reduce" and ours.issuperset(large)

    rotations = [each for each in graph.operations if _is_rotation(each) and eligible(each)]
    ours = _reached(rotations, lambda each: (o for o in each.operands if eligible(o)))
    for operation in graph.operations:
        if not ours.isdisjoint(operation.operands) and made_of_ours(operation):
            ours.add(operation)
    return _to_calls(graph, ours, calls, options)


def fusable_reductions(graph: Graph) -> set[Operation]:
    """Those whose terms our loops would compute as they add them, and so never store."""
    eligible = _Eligible(graph)
    return {
        each
        for each in graph.operations
        if each.opcode == "reduce"
        and each.dtype == "f32"
        and graph.only_user(terms := each.operands[0])
        and terms.opcode in schedule.SLOW | {"select"}
        and eligible(each)
        and eligible(terms)
    }


def to_calls(
    graph: Graph, donated: Mapping[int, int], calls: RuntimeCalls, options: Options
) -> Graph:
    """`donated` has, for an input, the output that takes its place."""
    if (expanded := rewritten(graph, _expand_pooling, _expand_pooling_gradient)) is not graph:
        graph = structure.flattened(expanded)
    ours = _chosen(graph)
    if (doubled := rewritten(graph, functools.partial(_two_trips_at_once, ours))) is not graph:
        ours = _chosen(graph := structure.flattened(doubled))
    return _to_calls(graph, ours, calls, options, dict(_successors(graph, donated)))


def _successors(graph: Graph, donated: Mapping[int, int]) -> Iterator[tuple[Operation, Operation]]:
    """Each new value of a donated input or of a loop's state, with the old one."""
    results = control_flow.parts_of(graph.entry[-1])
    for each in graph.entry:
        if each.parameter is not None and each.parameter in donated:
            yield slices.before_reshapes(results[donated[each.parameter]]), each
    for body in (each.computations[0] for each in graph.operations if each.opcode == "while"):
        for each in body if body[-1].opcode == "tuple" else ():
            if (index := control_flow.index_in_state(each)) is not None:
                yield slices.before_reshapes(body[-1].operands[index]), each


def _to_calls(
    graph: Graph,
    ours: set[Operation],
    calls: RuntimeCalls,
    options: Options,
    replaces: Mapping[Operation, Operation] = {},
) -> Graph:
    if not ours:
        return graph
    lowered = loop_calls.to_calls(graph, ours.__contains__, calls, options, False, replaces)
    return structure.flattened(lowered)


def _chosen(graph: Graph) -> set[Operation]:
    """What is slow, with all that could be fused with it."""
    eligible = _Eligible(graph)
    slow = [each for each in graph.operations if _is_slow(graph, each) and eligible(each)]
    return _reached(slow, lambda each: filter(eligible, (*each.operands, *graph.users[each])))


def _reached(
    starts: Iterable[Operation], neighbours: Callable[[Operation], Iterable[Operation]]
) -> set[Operation]:
    found, pending = set[Operation](), list(starts)
    while pending:
        if (operation := pending.pop()) not in found:
            found.add(operation)
            pending += neighbours(operation)
    return found


def _is_slow(graph: Graph, operation: Operation) -> bool:
    """Sums and products alone are as fast as memory in either."""
    if operation.opcode == "gather":
        return operation.operands[0] not in graph.from_weights
    is_strided = (
        operation.opcode == "slice" and operation.attributes["slice_dimensions"][-1]["stride"] > 1
    )
    is_shift = operation.opcode == "divide" and operation.dtype[0] in "su"  # Most often by two.
    return is_strided or (operation.opcode in _SLOW and not is_shift)


class _Eligible:
    """Whether our loops do an operation at least as well as XLA's kernels."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        fallbacks = (each for each in graph.operations if suitability.is_fallback(each))
        self._rare = {inner for each in fallbacks for inner in each.walk()}
        # XLA folds these, or they are computed when weights load. It folds nothing of an iota.
        counted: set[Operation] = set()
        for each in graph.operations:
            if each.opcode == "iota" or not counted.isdisjoint(each.operands):
                counted.add(each)
        self._prepared = graph.from_weights - (graph.constants & counted)

    def __call__(self, operation: Operation) -> bool:
        if operation.opcode == "windows" or any(o.opcode == "windows" for o in operation.operands):
            return not operation.touches_symbolic
        arrays = (operation, *operation.operands)
        return (
            not operation.touches_symbolic
            and all(arithmetic.has_arithmetic(each.dtype) and each.size for each in arrays)
            and grouping.can_compute(operation)
            and operation not in self._prepared
            and operation not in self._rare
            and (self._is_joined_edge(operation) or _suits_loops(operation))
        )

    def _is_joined_edge(self, operation: Operation) -> bool:
        """As `roll` takes one, however small."""
        users = self._graph.users[operation]
        return operation.opcode == "slice" and all(
            each.opcode == "concatenate" and _suits_loops(each) for each in users or [operation]
        )


def _suits_loops(operation: Operation) -> bool:
    match operation.opcode:
        # Every nest sees through the first two, and XLA updates a slice in place.
        case "broadcast" | "iota" | "dynamic-update-slice":
            return False
        case "reduce" | "reduce-window" | "scatter" if operation.dtype == "bf16":
            return False
        case "reduce":
            return bool(operation.reducer) and not suitability.is_small(operation.operands[0])
        case "scatter":
            values, numbers = (
                operation.operands[-1],
                operation.attributes["scatter_dimension_numbers"],
            )
            has_rows = len(values.shape) - 1 in numbers.get("update_window_dims", ())
            is_wide = has_rows and values.shape[-1] >= _LEAST_ROW
            return is_wide and bool(operation.reducer) and not suitability.is_small(values)
        case "gather" if operation.attributes["gather_slice_sizes"][-1:] < [_LEAST_ROW]:
            return False
        case "reduce-window" if not (operation.reducer and expansions.is_cumulative(operation)):
            return False
        # The runtime has a routine for those that move the last axis.
        case "transpose" if operation.dimensions[-1] != len(operation.shape) - 1:
            return False
    calls_libm = operation.dtype == "f64" and operation.opcode in expressions.POLYNOMIAL_OPCODES
    return not calls_libm and not suitability.is_small(operation)


def _unroll_rounds(graph: Graph, loop: Operation) -> Operation | None:
    """JAX writes threefry as a short loop for the CPU."""
    counted = control_flow.as_counted(graph, loop)
    if not counted or counted.trips > _MOST_ROUNDS or loop.touches_symbolic:
        return None
    large = [each for each in loop.computations[0] if each.size >= _LEAST_RANDOM_ELEMENTS]
    is_threefry = any(map(_is_rotation, large)) and all(
        each.dtype == "u32" and each.opcode in (*_BIT_MIXING, "reshape") for each in large
    )
    return control_flow.unrolled(loop, counted) if is_threefry else None


def _is_rotation(operation: Operation) -> bool:
    shifts = {each.opcode for each in operation.operands}
    return operation.opcode == "or" and shifts == {"shift-left", "shift-right-logical"}


def _with_known_scalar(graph: Graph, broadcast: Operation) -> Operation | None:
    """A rotation by a constant is one instruction."""
    if broadcast.opcode != "broadcast" or (source := broadcast.operands[0]).value is not None:
        return None
    value = graph.integers.get(source)
    return None if value is None or value.size != 1 else build.filled(broadcast, value.item())


def _expand_pooling(graph: Graph, pooling: Operation) -> Operation | None:
    """The runtime's vectors hold channels, which must come last. Here they hold pixels."""
    if pooling.opcode != "reduce-window" or pooling.dtype != "f32" or pooling.touches_symbolic:
        return None
    (array, initial), window = pooling.operands, pooling.window
    if (
        not pooling.reducer
        or suitability.is_small(pooling)
        or not 1 < window[-1].size < array.shape[-1]
        or math.prod(axis.size for axis in window) > _MOST_TAPS
        or any(
            axis.input_dilation > 1 or min(axis.padding, axis.padding_after) < 0 for axis in window
        )
    ):
        return None
    padded = build.padded(array, initial, [(axis.padding, axis.padding_after) for axis in window])
    result = build.broadcast(initial, pooling.shape)
    for taps in itertools.product(*(range(axis.size) for axis in window)):
        spans = [
            {"start": at, "limit": at + (count - 1) * axis.stride + 1, "stride": axis.stride}
            for tap, axis, count in zip(taps, window, pooling.shape, strict=True)
            for at in [tap * axis.dilation]
        ]
        part = build.operation(
            "slice", pooling.type, padded, attributes={"slice_dimensions": spans}
        )
        result = build.apply(pooling.reducer, result, part)
    return result


def _expand_pooling_gradient(graph: Graph, operation: Operation) -> Operation | None:
    """XLA would store an index along each axis for every element."""
    if operation.opcode != "select-and-scatter" or operation.touches_symbolic:
        return None
    is_suitable = operation.is_f32_or_f64 and not suitability.is_small(operation.operands[1])
    selects = operation.computations[0]
    is_plain = all(not o.operands or arithmetic.is_computable(o) for o in selects)
    return expansions.expanded(graph, operation) if is_suitable and is_plain else None


def _two_trips_at_once(ours: set[Operation], graph: Graph, loop: Operation) -> Operation | None:
    """The state then goes to another buffer and back. After one trip, XLA would copy it back."""
    counted = control_flow.as_counted(graph, loop)
    if not counted or counted.trips < 4:
        return None
    body = loop.computations[0]
    is_plain = len(body) <= _MOST_REPEATED_OPERATIONS and not any(
        each.opcode in ("conditional", "custom-call", "while") for each in body
    )
    moves = ("concatenate", "gather", "pad", "reverse", "slice", "transpose")
    is_copied = not ours.isdisjoint(body[-1].operands) and any(
        each in ours and each.opcode in moves for each in body
    )
    return control_flow.in_pairs(loop, counted) if is_plain and is_copied else None
