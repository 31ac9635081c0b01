"""The nests that compute one stored array, or the several of a reduction or a cluster."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Container, Iterator, Sequence

from jax_to_ir.native.fusion.runtime_calls import Arguments
from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.operations import Operation, Type
from jax_to_ir.native.loops import accumulators, arithmetic
from jax_to_ir.native.loops.accumulators import Summation
from jax_to_ir.native.loops.arithmetic import node
from jax_to_ir.native.loops.elements import Elements, StraddleError, padding_of
from jax_to_ir.native.loops.positions import Position, Space
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Access, Affine, Loop, Nest, Variable

# They write into their first operand.
UPDATES = ("dynamic-update-slice", "scatter")
# A stencil in three dimensions has 27 boxes. Past these limits, what it reads is stored first.
_MOST_BOXES, _MOST_NODES = 32, 2000
_AS_A_GATHER_HAS_THEM = {
    "update_window_dims": "offset_dims",
    "inserted_window_dims": "collapsed_slice_dims",
    "input_batching_dims": "operand_batching_dims",
    "scatter_indices_batching_dims": "start_indices_batching_dims",
    "scatter_dims_to_operand_dims": "start_index_map",
    "index_vector_dim": "index_vector_dim",
}


@dataclasses.dataclass
class Nests:
    """A store's buffer is -1 for the first result, -2 for the second, and so on."""

    # Several only if they are a cluster's, each after those that it reads.
    roots: Sequence[Operation]
    fused: Container[Operation]
    arguments: Arguments
    summation: Summation = Summation.PLAIN

    @property
    def root(self) -> Operation:
        return self.roots[-1]

    @property
    def results(self) -> Sequence[Type]:
        return self.root.elements or [each.type for each in self.roots]

    def all(self) -> list[Nest]:
        """For one of UPDATES, they leave out `of_first_operand`."""
        match self.root.opcode:
            case "concatenate":
                return list(self._parts())
            case "pad":
                return list(self._padding())
            case "dynamic-update-slice":
                return [self._made(self._update)]
            case "scatter":
                return [self._made(self._scatter)]
            case "reduce":
                return [self._made(self._reduction)]
            case "reduce-window":
                return [self._made(self._cumulation)]
        return self._copy(self.root.shape, lambda each, at: each.results(self.roots, at))

    def of_first_operand(self) -> list[Nest]:
        return self._copy(self.root.shape, functools.partial(_element_of, self.root.operands[0]))

    def _made(self, make: Callable[[Elements], Nest]) -> Nest:
        return Space.with_best_loops(
            lambda space: make(Elements(space, self.fused, self.arguments))
        )

    def _store(self, axes: Sequence[Affine], value: Node, number: int = 0) -> Node:
        result = self.results[number]
        access = Access(Position(result.shape, tuple(axes)).flat, -1 - number)
        return Node(
            "store", arithmetic.stored_type(result.dtype), (value, *access.place.nodes), access
        )

    def _copy(
        self,
        shape: Sequence[int],
        value: Callable[[Elements, Position], list[Node]],
        starts: Sequence[int] = (),
        strides: Sequence[int] = (),
    ) -> list[Nest]:
        """Into a part of the result. It is cut into boxes that each read one side of a seam."""
        moves = list(zip(strides or [1] * len(shape), starts or [0] * len(shape), strict=True))

        def make(box: Sequence[tuple[int, int]], elements: Elements) -> Nest:
            loops, inside = elements.space.over([size for _, size in box])
            axes = tuple(index + first for index, (first, _) in zip(inside.axes, box, strict=True))
            place = [i * stride + start for i, (stride, start) in zip(axes, moves, strict=True)]
            values = enumerate(value(elements, Position(tuple(shape), axes)))
            stores = tuple(self._store(place, each, number) for number, each in values)
            return Nest(_joined(loops) or _once(), stores)

        nests, boxes = list[Nest](), [[(0, size) for size in shape]]
        while boxes:
            box = boxes.pop()
            try:
                nests.append(self._made(functools.partial(make, box)))
            except StraddleError as error:
                nodes = sum(len(each.nodes) for each in nests)
                if not error.cut or len(nests + boxes) >= _MOST_BOXES or nodes > _MOST_NODES:
                    raise
                axis, at = error.cut
                first, size = box[axis]
                for half in ((first + at, size - at), (first, at)):
                    boxes.append([*box[:axis], half, *box[axis + 1 :]])
        return nests

    def _parts(self) -> Iterator[Nest]:
        (axis,), starts = self.root.dimensions, [0] * len(self.root.shape)
        for part in self.root.operands:
            yield from self._copy(part.shape, functools.partial(_element_of, part), starts)
            starts[axis] += part.shape[axis]

    def _padding(self) -> Iterator[Nest]:
        (source, filler), shape = self.root.operands, self.root.shape
        lows, highs, gaps = (
            [axis.get(key, 0) for axis in padding_of(self.root)]
            for key in ("edge_padding_low", "edge_padding_high", "interior_padding")
        )
        fill = functools.partial(self._copy, value=lambda each, _: [each.at(filler, Position())])
        if any(gaps) or any(sizes.least(edge) < 0 for edge in lows + highs):
            yield from fill(shape)
        else:
            for axis, (low, high) in enumerate(zip(lows, highs, strict=True)):
                for start, size in ((0, low), (shape[axis] - high, high)):
                    slab = (*source.shape[:axis], size, *shape[axis + 1 :])
                    starts = (*lows[:axis], start, *[0] * len(lows[axis + 1 :]))
                    yield from fill(slab, starts=starts) if size else []
        strides = [gap + 1 for gap in gaps]
        firsts, lasts = (
            [
                (sizes.maximum(-edge, 0) + gap) // (gap + 1)
                for edge, gap in zip(edges, gaps, strict=True)
            ]
            for edges in (lows, highs)
        )
        kept = [
            sizes.maximum(n - a - b, 0) for n, a, b in zip(source.shape, firsts, lasts, strict=True)
        ]
        starts = tuple(
            low + first * stride for low, first, stride in zip(lows, firsts, strides, strict=True)
        )

        def uncropped(elements: Elements, position: Position) -> list[Node]:
            moved = [i + first for i, first in zip(position.axes, firsts, strict=True)]
            return [elements.along(source, moved)]

        yield from self._copy(kept, uncropped, starts, strides)

    def _update(self, elements: Elements) -> Nest:
        _, values, *starts = self.root.operands
        loops, position = elements.space.over(values.shape)
        axes = zip(starts, self.root.shape, values.shape, position.axes, strict=True)
        place = [elements.start(at, (), whole - size)[0] + index for at, whole, size, index in axes]
        return Nest(_joined(loops), (self._store(place, elements.at(values, position)),))

    def _scatter(self, elements: Elements) -> Nest:
        """A block that is out of range stores again what is at its clamped place."""
        (_, indices, values), shape = self.root.operands, self.root.shape
        own = self.root.attributes["scatter_dimension_numbers"]
        numbers = {_AS_A_GATHER_HAS_THEM[key]: value for key, value in own.items()}
        window = numbers.get("offset_dims", [])
        left_out = (
            *numbers.get("collapsed_slice_dims", []),
            *numbers.get("operand_batching_dims", []),
        )
        extents = (values.shape[axis] for axis in window)
        block = [1 if axis in left_out else next(extents) for axis in range(len(shape))]
        loops, position = elements.space.over(values.shape)
        place, are_inside = elements.in_block(indices, numbers, shape, block, position.axes)
        access = Access(Position(shape, tuple(place)).flat, -1)
        old = Node("reload", arithmetic.stored_type(self.root.dtype), access.place.nodes, access)
        old = Node("widen", "f32", (old,)) if self.root.dtype == "bf16" else old
        (new,) = arithmetic.called(
            self.root, self.root.computations[0], [old, elements.at(values, position)]
        )
        for is_inside in are_inside:
            new = node("select", is_inside, new, old)
        among_blocks = _joined([each for axis, each in enumerate(loops) if axis not in window])
        in_block = _joined([loops[axis] for axis in window])
        in_order = frozenset(loop.counter for loop in among_blocks)
        return Nest(among_blocks + in_block, (self._store(place, new),), in_order=in_order)

    def _reduction(self, elements: Elements) -> Nest:
        shape, reduced = self.root.operands[0].shape, sorted(self.root.dimensions)
        loops, position = elements.space.over(shape)
        kept = [axis for axis in range(len(shape)) if axis not in reduced]
        sums = accumulators.of(self.root, elements, position, self.summation)
        place = [position.axes[axis] for axis in kept]
        return Nest(
            outer=_joined([loops[axis] for axis in kept]),
            stores=tuple(self._store(place, value, i) for i, value in enumerate(sums.results)),
            inner=_joined([loops[axis] for axis in reduced]) or _once(),
            accumulators=sums.accumulators,
            joined_by=sums.joined_by,
        )

    def _cumulation(self, elements: Elements) -> Nest:
        shape = self.root.shape
        axis = next(i for i, each in enumerate(self.root.window) if each.size != 1)
        loops, position = elements.space.over(shape)
        axes = list(position.axes)
        if self.root.window[axis].padding_after:
            axes[axis] = axes[axis] * -1 + (shape[axis] - 1)
        position = Position(shape, tuple(axes))
        sums = accumulators.of(self.root, elements, position, self.summation, len(loops[axis]) == 1)
        return Nest(
            outer=_joined(loops[:axis] + loops[axis + 1 :]),
            stores=(self._store(axes, sums.results[0]),),
            inner=loops[axis],
            accumulators=sums.accumulators,
            joined_by=sums.joined_by,
        )


def _element_of(array: Operation, elements: Elements, position: Position) -> list[Node]:
    return [elements.at(array, position)]


def _joined(loops: Sequence[Sequence[Loop]]) -> tuple[Loop, ...]:
    return tuple(itertools.chain(*loops))


def _once() -> tuple[Loop, ...]:
    return (Loop(Variable(1), 1),)
