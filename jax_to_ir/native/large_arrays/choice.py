"""Chooses the operations of fixed size that our loops take from XLA."""

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import reached
from jax_to_ir.native.loops import arithmetic, grouping, schedule
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.settings import Options
from jax_to_ir.native.straight_line import suitability
from jax_to_ir.native.symbolic import expansions

# Of a row that a gather or a scatter moves. A shorter one would leave the lanes empty.
_LEAST_ROW = 8
_SLOW = schedule.SLOW | {"divide", "rsqrt", "sqrt"}
_SLOW |= {"concatenate", "pad", "reduce", "reduce-window", "scatter", "windows"}


def is_enabled(options: Options) -> bool:
    return options.settings.choice("large_arrays") == "loops" and not options.target.is_bare_metal


def chosen(graph: Graph) -> set[Operation]:
    """What is slow, with all that could be fused with it."""
    eligible = Eligible(graph)
    slow = [each for each in graph.operations if _is_slow(graph, each) and eligible(each)]
    return reached(slow, lambda each: filter(eligible, (*each.operands, *graph.users[each])))


def fusable_reductions(graph: Graph) -> set[Operation]:
    """Those whose terms our loops would compute as they add them, and so never store."""
    eligible = Eligible(graph)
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


def readers_of_gathered_rows(graph: Graph) -> set[Operation]:
    """Our loops gather those as they need them, but an epilogue would have them stored."""
    gathers = (o for o in graph.operations if o.opcode == "gather" and not o.touches_symbolic)
    ours = (each for each in gathers if _is_slow(graph, each) and _suits_loops(each))
    return {user for o in ours if not grouping.gathers_elements(o) for user in graph.users[o]}


def _is_slow(graph: Graph, operation: Operation) -> bool:
    """Sums and products alone are as fast as memory in either."""
    if operation.opcode == "gather":
        return operation.operands[0] not in graph.from_weights
    is_strided = (
        operation.opcode == "slice" and operation.attributes["slice_dimensions"][-1]["stride"] > 1
    )
    is_shift = operation.opcode == "divide" and operation.dtype[0] in "su"  # Most often by two.
    return is_strided or (operation.opcode in _SLOW and not is_shift)


class Eligible:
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
            return grouping.gathers_elements(operation) and not suitability.is_small(operation)
        case "reduce-window" if not (operation.reducer and expansions.is_cumulative(operation)):
            return False
        # The runtime has a routine for those that move the last axis.
        case "transpose" if operation.dimensions[-1] != len(operation.shape) - 1:
            return False
    calls_libm = operation.dtype == "f64" and operation.opcode in expressions.POLYNOMIAL_OPCODES
    return not calls_libm and not suitability.is_small(operation)
