"""Gives the runtime the reductions that it does faster or more accurately than XLA's kernels."""

import itertools
import math

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import PERMUTATIONS, Graph, is_filled_with
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import least, most
from jax_to_ir.native.plan import steps

# Below these, a call of the runtime gains nothing, and would keep a small loop from becoming one
# kernel. jax.jit, too, leaves fewer elements than this to XLA's kernels.
_LEAST_ELEMENTS, LEAST_LENGTH = 4096, 16
# XLA's kernels add this many elements along each axis one after another, and then those sums.
_XLA_WINDOW = 32
# Along one axis, they sum up to this many terms about as accurately as jax.jit does.
_LONGEST_XLA_SUM = 512
_EXTREMES = {"maximum": ("max", -math.inf), "minimum": ("min", math.inf)}


def is_long(elements: int, length: int) -> bool:
    """Whether sums of that length, of that many elements in all, need care."""
    return elements >= _LEAST_ELEMENTS and length > _XLA_WINDOW


def reducer_of(reduce: Operation, opcode: str = "reduce") -> str | None:
    """If it reduces one array by one associative operation."""
    return reduce.reducer if reduce.opcode == opcode and reduce.dtype != "tuple" else None


def length_of(reduce: Operation) -> int:
    return math.prod(reduce.operands[0].shape[axis] for axis in reduce.dimensions)


def is_float_sum(reduce: Operation, opcode: str = "reduce") -> bool:
    is_sum = reduce.is_f32_or_f64 and reducer_of(reduce, opcode) == "add"
    return is_sum and is_filled_with(reduce.operands[1], 0)


def is_sum_of_products(graph: Graph, reduce: Operation) -> bool:
    """Whether the runtime can multiply the two factors as it sums them."""
    terms = reduce.operands[0]
    return is_float_sum(reduce) and terms.opcode == "multiply" and len(graph.users[terms]) == 1


def pooling_to_sum(graph: Graph, pooling: Operation) -> Operation | None:
    """For large windows that tile their input, which is how jax.jit adds them."""
    if not is_float_sum(pooling, "reduce-window") or not pooling.size:
        return None
    array, zero = pooling.operands
    axes = list(zip(pooling.window, array.shape, pooling.shape, strict=True))
    is_tiling = all(
        (window.stride == window.size or count == 1)
        and window.dilation == window.input_dilation == 1
        for window, _, count in axes
    )
    if not is_tiling or not is_long(array.size, math.prod(w.size for w in pooling.window)):
        return None
    edges = [(w.padding, count * w.size - w.padding - size) for w, size, count in axes]
    if any(-min(edge) > size for edge, size in zip(edges, array.shape, strict=True)):
        return None
    tiles = [n for window, _, count in axes for n in (count, window.size)]
    array = build.reshaped(build.padded(array, zero, edges), tiles)
    return build.reduced(array, range(1, len(tiles), 2))


def split_by_axes(graph: Graph, reduce: Operation) -> Operation | None:
    """A sum over axes that are not neighbours becomes one sum for each group of neighbours."""
    if not is_float_sum(reduce) or not is_long(reduce.operands[0].size, length_of(reduce)):
        return None
    array = reduce.operands[0]
    longer = (axis for axis, size in enumerate(array.shape) if size > 1)
    groups = [
        (is_summed, math.prod(array.shape[axis] for axis in axes))
        for is_summed, axes in itertools.groupby(longer, reduce.dimensions.__contains__)
    ]
    stages = sum(is_summed for is_summed, _ in groups)
    for _ in range(stages if stages > 1 else 0):
        # The longest goes first, and so leaves the least.
        longest = groups.index(max(groups))
        outer, (_, length) = math.prod(size for _, size in groups[:longest]), groups.pop(longest)
        array = build.reduced(
            build.reshaped(array, (outer, length, array.size // outer // length)), [1]
        )
    return build.reshaped(array, reduce.shape) if stages > 1 else None


def to_runtime(
    calls: RuntimeCalls, only_for_accuracy: bool, graph: Graph, reduce: Operation
) -> Operation | None:
    name = _runtime_name(reduce)
    if not name or most(length := length_of(reduce)) < LEAST_LENGTH or not least(length):
        return None
    array = reduce.operands[0]
    axes = sorted(axis for axis in reduce.dimensions if array.shape[axis] != 1)
    outer, inner = math.prod(array.shape[: axes[0]]), math.prod(array.shape[axes[-1] + 1 :])
    if (
        outer * length * inner != array.size
        or most(array.size) < _LEAST_ELEMENTS
        or array.value is not None
    ):
        return None
    is_faster = reduce.dtype == "f32" and (inner == 1 or most(inner) >= 8) and not only_for_accuracy
    longest = _XLA_WINDOW if len(axes) > 1 else _LONGEST_XLA_SUM
    if not is_faster and (name != "sum" or most(length) <= longest):
        return None
    factors = [array]
    if is_sum_of_products(graph, reduce) and all(o.opcode != "broadcast" for o in array.operands):
        name, factors = "sum_of_products", list(array.operands)
    if array.is_symbolic and (
        inner == 1 or any(_is_computed_for(graph, each, array) for each in factors)
    ):
        return None  # Our own loops add its terms as they compute them.
    arguments = Arguments()
    step = steps.Reduce(
        origin=steps.Origin(reduce),
        reduction=name,
        operands=tuple(arguments.add(build.reshaped(f, (outer, length, inner))) for f in factors),
        result=placeholder(reduce.dtype, (outer, inner)),
    )
    call = RuntimeCall(name, flops=len(factors) * array.size - reduce.size)
    return calls.add(step, call, arguments, reduce.dtype, reduce.shape)


def _is_computed_for(graph: Graph, factor: Operation, terms: Operation) -> bool:
    is_stored = factor.opcode in ("custom-call", "get-tuple-element", "parameter", "reshape")
    return not is_stored and (factor is terms or graph.only_user(factor) is terms)


def keep_sums_apart(graph: Graph, reduce: Operation) -> Operation | None:
    """XLA would merge a sum of sums into one, whose kernel adds along all its axes in one chain."""
    if not is_float_sum(reduce) or not reduce.size:
        return None
    array = terms = reduce.operands[0]
    while is_float_sum(terms) or terms.opcode in PERMUTATIONS:
        terms = terms.operands[0]
    if terms.size == array.size or not is_long(terms.size, terms.size // reduce.size):
        return None
    return reduce.but(operands=(build.behind_barrier(array), reduce.operands[1]))


def _runtime_name(reduce: Operation) -> str | None:
    if is_float_sum(reduce):
        return "sum"
    name, start = _EXTREMES.get(reducer_of(reduce) or "", (None, 0))
    return (
        name
        if name and reduce.dtype == "f32" and is_filled_with(reduce.operands[1], start)
        else None
    )
