"""The node for one element of an array, through all the operations that are fused with it."""

import contextlib
import itertools
from collections.abc import Container, Mapping, Sequence
from typing import Any

from jax_to_ir.native.fusion.runtime_calls import Arguments
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import UndecidedError
from jax_to_ir.native.loops import arithmetic, counting, positions
from jax_to_ir.native.loops.arithmetic import compared, converted, node
from jax_to_ir.native.loops.positions import Position, Space, index_node
from jax_to_ir.native.loops.refusals import refusal
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Access, Affine
from jax_to_ir.signature.dtypes import bits_of


class StraddleError(Exception):
    """A nest would read from several parts of a concatenation, or from a pad and its edge."""

    def __init__(self, array: Operation, cut: tuple[int, int] | None) -> None:
        """`cut` is where to divide the nest, if that helps."""
        self.array, self.cut = array, cut


class Elements:
    """Of one nest. What is not `fused` is loaded from one of the `arguments`."""

    def __init__(self, space: Space, fused: Container[Operation], arguments: Arguments) -> None:
        self.space, self._fused, self._arguments = space, fused, arguments
        self._known: dict[tuple[Operation, Affine], Node] = {}

    def at(self, array: Operation, position: Position) -> Node:
        key = array, position.flat
        if key not in self._known:
            is_fused = array in self._fused
            self._known[key] = (self.computed if is_fused else self._loaded)(array, position)
        return self._known[key]

    def results(self, roots: Sequence[Operation], position: Position) -> list[Node]:
        """A later one takes the value of an earlier one, and does not load it."""
        for root in roots:
            self._known[root, position.flat] = self.computed(root, position)
        return [self._known[root, position.flat] for root in roots]

    def along(self, array: Operation, axes: Sequence[Affine]) -> Node:
        return self.at(array, Position(array.shape, tuple(axes)))

    def computed(self, array: Operation, position: Position) -> Node:
        operands = array.operands
        if array.opcode == "size":
            return index_node(Affine((), array.attributes["size"]), array.dtype)
        if array.opcode == "reshape":
            return self.at(operands[0], position)
        if operands and arithmetic.is_computable(array):
            nodes = [self.at(each, position if each.shape else Position()) for each in operands]
            return counting.folded(array, nodes) or arithmetic.applied(array, nodes)
        axes = self.space.axes(position, array.shape)
        if array.opcode == "iota":
            (axis,) = array.dimensions
            if array.dtype in counting.DTYPES:
                return index_node(axes[axis], array.dtype)
            index = index_node(axes[axis], positions.index_type(array.shape[axis]))
            value = converted(index, arithmetic.node_type(array.dtype))
            return Node("round-to-bf16", "f32", (value,)) if array.dtype == "bf16" else value
        if array.opcode == "concatenate":
            (axis,), moved = array.dimensions, list(axes)
            starts = list(itertools.accumulate((o.shape[axis] for o in operands), initial=0))
            number = self._part_with(array, axes[axis], starts[1:-1])
            moved[axis] += -starts[number]
            return self.along(operands[number], moved)
        if array.opcode == "pad":
            lows = [axis.get("edge_padding_low", 0) for axis in padding_of(array)]
            moved = [index + -low for index, low in zip(axes, lows, strict=True)]
            spans = zip(moved, operands[0].shape, strict=True)
            if all(self._part_with(array, index, (0, size)) == 1 for index, size in spans):
                return self.along(operands[0], moved)
            return self.at(operands[1], Position())
        return self.along(operands[0], self._in_operand(array, axes))

    def start(self, index: Operation, axes: Sequence[Affine], last: int) -> tuple[Affine, Node]:
        """An element of `index`, clamped from 0 to `last`, and whether it was in that range."""
        known = index.attributes.get(
            "size", None if index.literal is None or index.shape else int(index.literal)
        )
        with contextlib.suppress(UndecidedError):
            if known is not None and 0 <= known <= last:
                return Affine((), known), arithmetic.number(True, "pred")
        is_narrow = bits_of(index.dtype) < 32 or index.dtype == "s32"
        dtype = positions.index_type(last) if is_narrow else index.dtype[0] + "64"
        given = converted(self.along(index, axes), dtype)
        at_least_zero = node("maximum", given, arithmetic.number(0, dtype))
        inside = node("minimum", at_least_zero, index_node(Affine((), last), dtype))
        return positions.computed(inside, last + 1), compared(inside, "EQ", given)

    def in_block(
        self,
        indices: Operation,
        numbers: Mapping[str, Any],
        whole: Sequence[int],
        block: Sequence[int],
        axes: Sequence[Affine],
    ) -> tuple[list[Affine], list[Node]]:
        """Where a gather reads or a scatter writes, and whether each start was in range.

        `numbers` are named as a gather's are, and `axes` is the position among the blocks."""
        window, along = numbers.get("offset_dims", []), numbers.get("index_vector_dim", 0)
        batch = [index for axis, index in enumerate(axes) if axis not in window]
        batching = numbers.get("operand_batching_dims", [])
        left_out = (*numbers.get("collapsed_slice_dims", []), *batching)
        offsets = (axes[axis] for axis in window)
        place = [Affine() if axis in left_out else next(offsets) for axis in range(len(whole))]
        for axis, paired in zip(
            batching, numbers.get("start_indices_batching_dims", []), strict=True
        ):
            place[axis] = batch[paired - (paired > along)]
        are_inside = []
        for number, axis in enumerate(numbers.get("start_index_map", [])):
            component = [Affine((), number)] * (along < len(indices.shape))
            at = [*batch[:along], *component, *batch[along:]]
            start, is_inside = self.start(indices, at, whole[axis] - block[axis])
            place[axis] += start
            are_inside.append(is_inside)
        return place, are_inside

    def _part_with(self, array: Operation, index: Affine, boundaries: Sequence[int]) -> int:
        """How many of the boundaries the index is past, in every trip."""
        lowest, highest = positions.bounds(index)
        for boundary in boundaries:
            if lowest < boundary <= highest:
                raise StraddleError(array, self.space.cut_at(index, boundary))
        return sum(boundary <= lowest for boundary in boundaries)

    def _in_operand(self, array: Operation, axes: Sequence[Affine]) -> Sequence[Affine]:
        whole, named = array.operands[0].shape, array.dimensions
        match array.opcode:
            case "broadcast":
                return [axes[axis] for axis in named]
            case "transpose":
                return [axes[named.index(axis)] for axis in range(len(axes))]
            case "reverse":
                return [i * -1 + (whole[a] - 1) if a in named else i for a, i in enumerate(axes)]
            case "slice":
                spans = zip(axes, array.attributes["slice_dimensions"], strict=True)
                return [index * span["stride"] + span.get("start", 0) for index, span in spans]
            case "dynamic-slice":
                starts = zip(array.operands[1:], whole, array.shape, axes, strict=True)
                return [self.start(at, (), n - size)[0] + index for at, n, size, index in starts]
            case "windows":
                taps = zip(array.window, axes, axes[len(whole) :], strict=False)
                return [index * each.stride + tap * each.dilation for each, index, tap in taps]
        numbers, block = (
            array.attributes[f"gather_{n}"] for n in ("dimension_numbers", "slice_sizes")
        )
        return self.in_block(array.operands[1], numbers, whole, block, axes)[0]

    def _loaded(self, array: Operation, position: Position) -> Node:
        if constant := arithmetic.of_constant(array):
            return constant
        if bits_of(array.dtype) < 8:
            raise refusal(array, f"an operation that reads {array.dtype}")
        self._arguments.add(array)
        access = Access(position.flat, self._arguments.values.index(array))
        stored = Node("load", arithmetic.stored_type(array.dtype), access.place.nodes, access)
        return Node("widen", "f32", (stored,)) if array.dtype == "bf16" else stored


def padding_of(pad: Operation) -> Sequence[Mapping[str, int]]:
    described: Sequence[Mapping[str, int]] = pad.attributes["padding_config"]["dimensions"]
    return described
