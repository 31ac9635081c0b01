"""Computes and reduces a large array one tile at a time, if nothing else reads it.

Both XLA's long reductions and the runtime's read their operand from memory."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from jax_to_ir.hlo import opcodes
from jax_to_ir.native.fusion import reductions
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import PERMUTATIONS, Graph
from jax_to_ir.native.graph.build import apply
from jax_to_ir.native.graph.operations import Operation, Type
from jax_to_ir.native.graph.rewriting import rewritten

# In elements. A tile fits the second-level cache.
_MOST_MATERIALIZED, _TILE = 1 << 20, 1 << 17
_HAVE_TILES = frozenset({*PERMUTATIONS, "reduce", *opcodes.ELEMENTWISE})

# An array, and the axis along which it is cut, or None for all of it.
_Part = tuple[Operation, int | None]


def tile_reductions(graph: Graph) -> Graph:
    """A tile that is still large is cut along its next axis."""
    transients = _transients(graph)
    tiled = rewritten(graph, lambda graph, reduce: _tiled(graph, transients, reduce))
    return graph if tiled is graph else tile_reductions(tiled)


def _transients(graph: Graph) -> set[Operation]:
    """The large arrays that are free to compute again, or that only reductions read."""
    found: set[Operation] = set()
    fixed = (each for each in reversed(graph.operations) if not each.touches_symbolic)
    for array in (each for each in fixed if each.size > _MOST_MATERIALIZED):
        is_reduced = all(user.opcode == "reduce" or user in found for user in graph.users[array])
        has_tiles = array.opcode in _HAVE_TILES and array not in graph.roots
        if array.opcode in ("broadcast", "iota") or (has_tiles and is_reduced):
            found.add(array)
    return found


def _before_reshapes(array: Operation) -> Operation:
    while array.opcode == "reshape":
        (array,) = array.operands
    return array


def _tiled(graph: Graph, transients: set[Operation], reduce: Operation) -> Operation | None:
    if (
        reduce.touches_symbolic
        or not reductions.reducer_of(reduce)
        or reductions.length_of(reduce) < reductions.LEAST_LENGTH
    ):
        return None
    array, computed = reduce.operands[0], _before_reshapes(reduce.operands[0])
    needs_no_scratch = reductions.is_sum_of_products(graph, reduce) and transients.isdisjoint(
        map(_before_reshapes, array.operands)
    )
    if not transients.issuperset([array, computed]) or needs_no_scratch:
        return None
    if not reduce.shape:  # The shape then makes no difference.
        every_axis = tuple(range(len(computed.shape)))
        reduce = reduce.but(operands=(computed, reduce.operands[1]), dimensions=every_axis)
    if max(reduce.operands[0].shape) >= 1 << 31:
        return None
    axis = next(axis for axis, size in enumerate(reduce.operands[0].shape) if size > 1)
    return _Loop(reduce, axis, _parts(graph, transients, (reduce.operands[0], axis))).result()


def _parts(graph: Graph, transients: set[Operation], top: _Part) -> dict[_Part, list[_Part]]:
    """What each is computed from, with operands first. A part without any is read from memory."""
    found: dict[_Part, list[_Part]] = {}
    pending = [top]
    while pending:
        array, axis = part = pending.pop()
        if part not in found:
            is_computed = axis is not None and array in transients
            found[part] = [(o, _source_axis(array, o, axis)) for o in array.operands if is_computed]
            if array.opcode == "reshape" and found[part] and found[part][0][1] is None:
                found[part] = []
            pending += found[part]
    return dict(sorted(found.items(), key=lambda item: graph.position[item[0][0]]))


def _source_axis(array: Operation, operand: Operation, axis: int | None) -> int | None:
    """The axis of the operand that becomes `axis` of `array`, if there is one."""
    assert axis is not None
    match array.opcode:
        case _ if not operand.shape:
            return None
        case "broadcast":
            return array.dimensions.index(axis) if axis in array.dimensions else None
        case "transpose":
            return array.dimensions[axis]
        case "reduce":
            return [each for each in range(len(operand.shape)) if each not in array.dimensions][
                axis
            ]
        case "reshape":
            ends = [(math.prod(operand.shape[:i]), n) for i, n in enumerate(operand.shape)]
            own = (math.prod(array.shape[:axis]), array.shape[axis])
            return ends.index(own) if own in ends else None
    return axis


@dataclasses.dataclass
class _Loop:
    reduce: Operation
    # Of the array that it reduces.
    axis: int
    parts: Mapping[_Part, Sequence[_Part]]

    def result(self) -> Operation:
        array, start = self.reduce.operands
        cut = [(each, axis) for each, axis in self.parts if axis is not None]
        widest = max(each.size // each.shape[axis] for each, axis in cut)
        length = array.shape[self.axis]
        size = min(max(_TILE // widest, 1), length)
        read = (each for (each, axis), operands in self.parts.items() if not operands)
        sources = list(dict.fromkeys(each for each in (*read, start) if not _is_made_anew(each)))
        end = length - length % size

        def body(state: Operation) -> Operation:
            at, total, lost, *values = build.elements_of(state)
            step = self._step(at, size, total, lost, dict(zip(sources, values, strict=True)))
            return build.tuple_of(apply("add", at, build.constant(size, "s32")), *step, *values)

        def condition(state: Operation) -> Operation:
            return build.compare(build.elements_of(state)[0], "LT", build.constant(end, "s32"))

        initial = build.broadcast(start, self.reduce.shape)
        state = build.tuple_of(build.constant(0, "s32"), initial, initial, *sources)
        functions = tuple(build.function(each, state.type) for each in (body, condition))
        loop = build.operation("while", state.type, state, computations=functions)
        _, total, lost, *_ = build.elements_of(loop)
        if end < length:
            total, lost = self._step(build.constant(end, "s32"), length - end, total, lost, {})
        if not self._is_compensated:
            return total
        # What was rounded off is NaN if the sum is not finite.
        return apply("select", build.compare(lost, "EQ", lost), apply("add", total, lost), total)

    @property
    def _is_compensated(self) -> bool:
        is_inexact = self.reduce.dtype[0] in "bcf"
        return self.axis in self.reduce.dimensions and self.reduce.reducer == "add" and is_inexact

    def _step(
        self,
        at: Operation,
        size: int,
        total: Operation,
        lost: Operation,
        sources: Mapping[Operation, Operation],
    ) -> tuple[Operation, Operation]:
        """The result so far and what its additions have rounded off, after one more tile."""

        def here(array: Operation) -> Operation:
            return sources.get(array) or (array.but() if _is_made_anew(array) else array)

        tiles: dict[_Part, Operation] = {}
        for (array, axis), operands in self.parts.items():
            if axis is None:
                tiles[array, axis] = here(array)
            else:
                computed = [tiles[operand] for operand in operands]
                tiles[array, axis] = _tile(here(array), array, axis, at, size, computed)
        reduce = self.reduce
        terms = (tiles[reduce.operands[0], self.axis], here(reduce.operands[1]))
        if self.axis not in reduce.dimensions:
            axis = sum(each not in reduce.dimensions for each in range(self.axis))
            part = reduce.but(shape=_with_size(reduce, axis, size).shape, operands=terms)
            starts = _starts(part, axis, at)
            return build.operation("dynamic-update-slice", total.type, total, part, *starts), lost
        part = reduce.but(operands=terms)
        after = apply(str(reduce.reducer), total, part)
        if self._is_compensated:
            taken = apply("subtract", after, total)
            of_total = apply("subtract", total, apply("subtract", after, taken))
            lost = apply("add", lost, apply("add", of_total, apply("subtract", part, taken)))
        return after, lost


def _is_made_anew(array: Operation) -> bool:
    """Inside the loop. With a constant to start from, the runtime can take a tile's reduction."""
    return array.opcode == "iota" or (array.opcode == "constant" and array.size == 1)


def _tile(
    whole: Operation, array: Operation, axis: int, at: Operation, size: int, of: list[Operation]
) -> Operation:
    """That many positions of `array`, computed from those tiles, or else read from `whole`."""
    result = _with_size(array, axis, size)
    if array.opcode == "iota" and array.dimensions == (axis,):
        steps = array.but(shape=result.shape, dtype="s32")
        return build.converted(apply("add", steps, build.broadcast(at, result.shape)), array.dtype)
    if of or array.opcode == "iota":
        return array.but(shape=result.shape, operands=tuple(of))
    starts, attributes = _starts(array, axis, at), {"dynamic_slice_sizes": list(result.shape)}
    return build.operation("dynamic-slice", result, whole, *starts, attributes=attributes)


def _with_size(array: Operation, axis: int, size: int) -> Type:
    return build.row_major(array.dtype, (*array.shape[:axis], size, *array.shape[axis + 1 :]))


def _starts(array: Operation, axis: int, at: Operation) -> list[Operation]:
    return [at if each == axis else build.constant(0, "s32") for each in range(len(array.shape))]
