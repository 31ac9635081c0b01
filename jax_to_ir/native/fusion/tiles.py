"""Computes the sums of large arrays in a loop, which holds only a tile of each at a time."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from jax_to_ir.hlo import opcodes
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import PERMUTATIONS, Graph
from jax_to_ir.native.graph.build import apply
from jax_to_ir.native.graph.dots import sides_of
from jax_to_ir.native.graph.operations import Operation, Type
from jax_to_ir.native.plan.summation import LONGEST_PLAIN_SUM

HAVE_TILES = frozenset({*PERMUTATIONS, "reduce", *opcodes.ELEMENTWISE})

# An array, and the axis along which it is cut, or None for all of it.
Part = tuple[Operation, int | None]
# What each is computed from, with operands first. A part without any is read from memory.
Parts = Mapping[Part, Sequence[Part]]


@dataclasses.dataclass(frozen=True)
class Cut:
    """Of a reduction or a dot, along one axis of its operands."""

    result: Operation
    operands: tuple[Part, ...]
    # That of the result, or None if the tiles are combined.
    axis: int | None

    @property
    def length(self) -> int:
        return next(each.shape[axis] for each, axis in self.operands if axis is not None)

    @property
    def is_compensated(self) -> bool:
        if self.axis is not None or self.result.dtype[0] not in "bcf":
            return False
        if self.result.opcode == "dot":
            return self.length > LONGEST_PLAIN_SUM or not self.result.is_f32_or_f64
        return self.result.reducer == "add"


def cut_along(result: Operation, number: int, axis: int) -> Cut:
    """`axis` is one of the operand of that number."""
    own = range(len(result.shape))
    found = next((each for each in own if _source_axis(result, number, each) == axis), None)
    axes = [axis if each == number else None for each in range(2)]
    if found is not None:
        axes = [_source_axis(result, each, found) for each in range(2)]
    elif result.opcode == "dot":
        sides = sides_of(result)
        axes = [side.summed[sides[number].summed.index(axis)] for side in sides]
    return Cut(result, tuple(zip(result.operands, axes, strict=True)), found)


def parts_of(graph: Graph, cuts: Iterable[Cut], is_computed: Callable[[Part], bool]) -> Parts:
    found: dict[Part, list[Part]] = {}
    pending = [part for cut in cuts for part in cut.operands]
    while pending:
        array, axis = part = pending.pop()
        if part not in found:
            operands = enumerate(array.operands if is_computed(part) else ())
            found[part] = [(each, _source_axis(array, number, axis)) for number, each in operands]
            if (
                array.opcode == "reshape"
                and axis is not None
                and (*array.operands, None) in found[part]
            ):
                found[part] = []
            pending += found[part]
    return dict(sorted(found.items(), key=lambda item: graph.position[item[0][0]]))


def widest(parts: Parts) -> int:
    """The most elements that one position along the cut has in any of them."""
    return max(each.size // each.shape[axis] for each, axis in parts if axis is not None)


def _source_axis(array: Operation, number: int, axis: int | None) -> int | None:
    """The axis of that operand that becomes `axis` of `array`, if there is one."""
    operand = array.operands[number]
    if axis is None or not operand.shape:
        return None
    match array.opcode:
        case "broadcast":
            return array.dimensions.index(axis) if axis in array.dimensions else None
        case "transpose":
            return array.dimensions[axis]
        case "reduce":
            return [a for a in range(len(operand.shape)) if a not in array.dimensions][axis]
        case "reshape":
            ends = [(math.prod(operand.shape[:i]), n) for i, n in enumerate(operand.shape)]
            own = (math.prod(array.shape[:axis]), array.shape[axis])
            return ends.index(own) if own in ends else None
        case "dot":
            sides = sides_of(array)
            free = (a if n == number else None for n in range(2) for a in sides[n].free)
            return [*sides[number].batch, *free][axis]
    return axis


def in_a_loop(cuts: Sequence[Cut], parts: Parts, size: int) -> list[Operation]:
    """The result of each cut, from tiles of that many positions."""
    length = cuts[0].length
    end, count = length - length % size, 2 * len(cuts)
    read = (each for (each, _), operands in parts.items() if not operands)
    sources = list(dict.fromkeys(each for each in read if not _is_made_anew(each)))

    def advanced(
        at: Operation, size: int, sums: Sequence[Operation], passed: Mapping[Operation, Operation]
    ) -> list[Operation]:
        tiles = _tiles(parts, at, size, passed)
        pairs = zip(cuts, sums[::2], sums[1::2], strict=True)
        return [each for cut, *sum_ in pairs for each in _with_tile(cut, tiles, at, size, *sum_)]

    def body(state: Operation) -> Operation:
        at, *rest = build.elements_of(state)
        sums = advanced(at, size, rest[:count], dict(zip(sources, rest[count:], strict=True)))
        return build.tuple_of(apply("add", at, build.constant(size, "s32")), *sums, *rest[count:])

    def condition(state: Operation) -> Operation:
        return build.compare(build.elements_of(state)[0], "LT", build.constant(end, "s32"))

    initials = (each for cut in cuts for each in [_initial(cut.result)] * 2)
    state = build.tuple_of(build.constant(0, "s32"), *initials, *sources)
    functions = tuple(build.function(each, state.type) for each in (body, condition))
    loop = build.operation("while", state.type, state, computations=functions)
    sums = build.elements_of(loop)[1 : 1 + count]
    if end < length:
        sums = advanced(build.constant(end, "s32"), length - end, sums, {})
    # What was rounded off is NaN if the sum is not finite.
    return [
        apply("select", build.compare(lost, "EQ", lost), apply("add", total, lost), total)
        if cut.is_compensated
        else total
        for cut, total, lost in zip(cuts, sums[::2], sums[1::2], strict=True)
    ]


def _initial(result: Operation) -> Operation:
    is_dot = result.opcode == "dot"
    return build.filled(result, 0) if is_dot else build.broadcast(result.operands[1], result.shape)


def _tiles(
    parts: Parts, at: Operation, size: int, passed: Mapping[Operation, Operation]
) -> dict[Part, Operation]:
    tiles: dict[Part, Operation] = {}
    for (array, axis), operands in parts.items():
        computed = tuple(tiles[operand] for operand in operands)
        whole = passed.get(array) or (array.but() if _is_made_anew(array) else array)
        if axis is None:
            tiles[array, axis] = array.but(operands=computed) if computed else whole
        else:
            tiles[array, axis] = _tile(whole, array, axis, at, size, computed)
    return tiles


def _with_tile(
    cut: Cut,
    tiles: Mapping[Part, Operation],
    at: Operation,
    size: int,
    total: Operation,
    lost: Operation,
) -> tuple[Operation, Operation]:
    """The result so far and what its additions have rounded off, after one more tile."""
    part = cut.result.but(operands=tuple(tiles[each] for each in cut.operands))
    if cut.axis is not None:
        part = part.but(shape=_with_size(part, cut.axis, size).shape)
        starts = _starts(part, cut.axis, at)
        return build.operation("dynamic-update-slice", total.type, total, part, *starts), lost
    after = apply("add" if part.opcode == "dot" else str(part.reducer), total, part)
    if cut.is_compensated:
        taken = apply("subtract", after, total)
        of_total = apply("subtract", total, apply("subtract", after, taken))
        lost = apply("add", lost, apply("add", of_total, apply("subtract", part, taken)))
    return after, lost


def _is_made_anew(array: Operation) -> bool:
    """Inside the loop. With a constant to start from, the runtime can take a tile's reduction."""
    return array.opcode == "iota" or (array.opcode == "constant" and array.size == 1)


def _tile(
    whole: Operation, array: Operation, axis: int, at: Operation, size: int, of: Sequence[Operation]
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
