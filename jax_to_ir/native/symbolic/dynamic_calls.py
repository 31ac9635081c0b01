"""Makes an operation of the graph from each custom call that xla/dynamic_operations.py wrote."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.native.graph import build, sizes, slices
from jax_to_ir.native.graph.dots import Side, result_shape
from jax_to_ir.native.graph.operations import (
    Array,
    ConvolutionAxes,
    Operation,
    Type,
    WindowAxis,
)
from jax_to_ir.native.loops.refusals import refusal
from jax_to_ir.signature.call_targets import DYNAMIC

_REGION = f"{DYNAMIC}region"
_DOT_ROLES = ("batching", "contracting")


class DynamicCall:
    def __init__(self, call: Operation, known: Mapping[Operation, Array]) -> None:
        self._call, self._known = call, known
        self._operands = [each for each in call.operands if each.target != _REGION]
        self._regions = tuple(o.computations[0] for o in call.operands if o.target == _REGION)

    def operation(self) -> Operation:
        call, name = self._call, self._call.target.removeprefix(DYNAMIC)
        if call.target == _REGION:
            return call
        self._fields: dict[str, Any] = json.loads(call.attributes["backend_config"])
        first, *others = self._operands
        match name:
            case "get_dimension_size":
                return build.size(first.shape[self._fields["dimension"]], call.dtype)
            case "shape_assertion":
                return self._assertion(first)
            case _ if (opcode := name.replace("_", "-")) in ELEMENTWISE:
                return self._elementwise(opcode)
            case "reverse":
                return self._made(
                    "reverse", first.shape, first, dimensions=tuple(self._fields["dimensions"])
                )
            case "reduce":
                axes = tuple(self._fields["dimensions"])
                shape = tuple(size for axis, size in enumerate(first.shape) if axis not in axes)
                operands = (
                    build.reshaped(o, first.shape) if o.shape else o for o in self._operands
                )
                return self._made("reduce", shape, *operands, dimensions=axes)
            case "reshape" | "dynamic_reshape":
                return build.reshaped(first, self.sizes_in(others[0]) if others else call.shape)
            case "broadcast_in_dim" | "dynamic_broadcast_in_dim":
                return self._broadcast(first, self.sizes_in(others[0]) if others else call.shape)
            case "transpose":
                return build.transposed(first, self._fields["permutation"])
            case "dynamic_iota":
                return self._made(
                    "iota", self.sizes_in(first), dimensions=(self._fields["iota_dimension"],)
                )
            case "concatenate":
                return self._concatenation(self._fields["dimension"])
            case "slice":
                keys = ("start_indices", "limit_indices", "strides")
                return _slice(first, *(self._fields[key] for key in keys))
            case "real_dynamic_slice":
                return self._dynamic_slice(*self._operands)
            case "dynamic_slice":
                return slices.block_of(first, others, self._fields["slice_sizes"])
            case "dynamic_update_slice":
                return self._made("dynamic-update-slice", first.shape, *self._operands)
            case "pad" | "dynamic_pad":
                keys = ("edge_padding_low", "edge_padding_high", "interior_padding")
                edges = [self.sizes_in(o) for o in others[1:]] or [self._fields[k] for k in keys]
                return build.dilated(first, others[0], list(zip(*edges, strict=True)))
            case "gather" | "dynamic_gather":
                block = self.sizes_in(others[1]) if others[1:] else self._fields["slice_sizes"]
                return self._gather(first, others[0], block)
            case "scatter":
                attributes = {
                    "scatter_dimension_numbers": self._fields["scatter_dimension_numbers"]
                }
                return self._made("scatter", first.shape, *self._operands, attributes=attributes)
            case "convolution" | "dynamic_conv":
                return self._convolution(*self._operands)
            case "reduce_window" | "dynamic_reduce_window":
                return self._reduce_window()
            case "select_and_scatter":
                window = self._window(self._fields["window_dimensions"])
                return self._made("select-and-scatter", first.shape, *self._operands, window=window)
            case "top_k" | "topk" | "dynamic_top_k":
                k = self.sizes_in(others[0])[0] if others else call.elements[0].shape[-1]
                attributes = {"k": k, "largest": True}
                return self._made("topk", (*first.shape[:-1], k), first, attributes=attributes)
            case "dot_general":
                return self._empty_dot(first, *others)
            case "fft":
                lengths = self._fields["fft_length"]
                shape = (*first.shape[: -len(lengths)], *call.shape[-len(lengths) :])
                attributes = {"fft_type": self._word("fft_type"), "fft_length": lengths}
                return self._made("fft", shape, first, attributes=attributes)
        raise refusal(call, f"`{name.removeprefix('dynamic_')}`")

    def sizes_in(self, vector: Operation) -> tuple[int, ...]:
        if (found := self._sizes_or_none(vector)) is None:
            raise refusal(self._call, "a shape that it cannot derive from those of the inputs")
        return found

    def _sizes_or_none(self, vector: Operation) -> tuple[int, ...] | None:
        unknown = (None,) * vector.size
        found: tuple[Any, ...] = tuple(
            self._known[vector].flat if vector in self._known else unknown
        )
        return None if any(each is None for each in found) else found

    def _made(
        self, opcode: str, shape: Sequence[int], *operands: Operation, **fields: Any
    ) -> Operation:
        """With the types and the regions of the call."""
        elements = tuple(build.row_major(each.dtype, shape) for each in self._call.elements)
        result = (
            Type("tuple", elements=elements)
            if elements
            else build.row_major(self._call.dtype, shape)
        )
        return build.operation(opcode, result, *operands, computations=self._regions, **fields)

    def _empty_dot(self, *operands: Operation) -> Operation:
        """It has no terms or no results."""
        numbers = self._fields["dot_dimension_numbers"]
        left, right = (
            Side(array, *(tuple(numbers[f"{name}_{role}_dimensions"]) for role in _DOT_ROLES))
            for name, array in zip(("lhs", "rhs"), operands, strict=True)
        )
        return build.broadcast(build.constant(0, self._call.dtype), result_shape(left, right))

    def _word(self, key: str) -> str:
        """Of an enumeration, such as `#stablehlo<fft_type RFFT>`."""
        return str(self._fields.get(key, "none").split()[-1].rstrip(">"))

    def _elementwise(self, opcode: str) -> Operation:
        """JAX knows that the shapes are equal, though they may be spelled otherwise here."""
        shape = max((each.shape for each in self._operands), key=len)
        operands = (
            build.reshaped(o, shape) if o.shape else build.broadcast(o, shape)
            for o in self._operands
        )
        attributes = (
            {"comparison_direction": self._word("comparison_direction")}
            if opcode == "compare"
            else {}
        )
        if self._word("compare_type") == "TOTALORDER":
            attributes["comparison_type"] = "TOTALORDER"
        return self._made(opcode, shape, *operands, attributes=attributes)

    def _assertion(self, holds: Operation) -> Operation:
        if self._sizes_or_none(holds) != (True,):
            cause = self._fields["error_message"].partition(" Using the following")[0]
            raise UserError(
                f"{self._call.source}: the export that this calls may not fit its arguments. "
                f"Repeat its constraints in `constraints`. It would say: {cause}"
            )
        return build.tuple_of()

    def _broadcast(self, value: Operation, shape: Sequence[int]) -> Operation:
        """HLO's keeps the order of the axes, and repeats none of size 1."""
        axes = self._fields["broadcast_dimensions"]
        kept = [
            axis
            for axis, size in zip(axes, value.shape, strict=True)
            if size != 1 or shape[axis] == 1
        ]
        value = build.reshaped(value, [shape[axis] for axis in kept])
        value = build.transposed(value, sorted(range(len(kept)), key=kept.__getitem__))
        return build.broadcast(value, shape, sorted(kept))

    def _concatenation(self, axis: int) -> Operation:
        def with_length(length: int) -> tuple[int, ...]:
            return (*self._operands[0].shape[:axis], length, *self._operands[0].shape[axis + 1 :])

        parts = [build.reshaped(each, with_length(each.shape[axis])) for each in self._operands]
        length = sum(each.shape[axis] for each in parts)
        return self._made("concatenate", with_length(length), *parts, dimensions=(axis,))

    def _dynamic_slice(
        self, source: Operation, start: Operation, limit: Operation, strides: Operation
    ) -> Operation:
        if starts := self._sizes_or_none(start):
            return _slice(source, starts, self.sizes_in(limit), self.sizes_in(strides))
        if (
            limit.opcode != "add"
            or limit.operands[0] is not start
            or set(self.sizes_in(strides)) != {1}
        ):
            raise refusal(self._call, "a slice of this form")
        # JAX has clamped them as a dynamic slice does.
        while start.opcode == "clamp":
            start = start.operands[1]
        return slices.block_of(source, list(_scalars(start)), self.sizes_in(limit.operands[1]))

    def _gather(self, table: Operation, indices: Operation, block: Sequence[int]) -> Operation:
        numbers = self._fields["dimension_numbers"]
        left_out = numbers["collapsed_slice_dims"] + numbers["operand_batching_dims"]
        window = (size for axis, size in enumerate(block) if axis not in left_out)
        batch = (n for axis, n in enumerate(indices.shape) if axis != numbers["index_vector_dim"])
        axes = range(len(self._call.shape))
        shape = [next(window if axis in numbers["offset_dims"] else batch) for axis in axes]
        attributes = {"gather_dimension_numbers": numbers, "gather_slice_sizes": list(block)}
        return self._made("gather", shape, table, indices, attributes=attributes)

    def _window(self, extents: Sequence[int], **given: Sequence[int]) -> tuple[WindowAxis, ...]:
        def listed(*keys: str, default: Any = 1) -> Sequence[int]:
            found = (each[key] for each in (given, self._fields) for key in keys if key in each)
            return next(found, [default] * 2 * len(extents))

        padding = listed("padding", default=0)
        columns = (
            *(extents, listed("window_strides"), padding[::2], padding[1::2]),
            *(listed("base_dilations", "lhs_dilation"), listed("window_dilations", "rhs_dilation")),
            listed("window_reversal", default=False),
        )
        return tuple(WindowAxis(*each) for each in zip(*columns, strict=False))

    def _reduce_window(self) -> Operation:
        count = 2 * max(len(self._call.elements), 1)
        keys = (
            "window_dimensions",
            "window_strides",
            "base_dilations",
            "window_dilations",
            "padding",
        )
        given = dict(zip(keys, map(self.sizes_in, self._operands[count:]), strict=False))
        window = self._window((self._fields | given)["window_dimensions"], **given)
        shape = [axis.count_in(n) for axis, n in zip(window, self._operands[0].shape, strict=True)]
        return self._made("reduce-window", shape, *self._operands[:count], window=window)

    def _convolution(self, image: Operation, kernel: Operation, *padding: Operation) -> Operation:
        numbers = self._fields["dimension_numbers"]

        def axes(side: str) -> tuple[int, ...]:
            spatial = numbers[f"{side}_spatial_dimensions"]
            return (
                numbers[f"{side}_batch_dimension"],
                *spatial,
                numbers[f"{side}_feature_dimension"],
            )

        features = (numbers[f"kernel_{side}_feature_dimension"] for side in ("input", "output"))
        groups = (self._fields[f"{kind}_group_count"] for kind in ("feature", "batch"))
        of_kernel = (*numbers["kernel_spatial_dimensions"], *features)
        of = ConvolutionAxes(axes("input"), axes("output"), of_kernel, *groups)
        given = {"padding": self.sizes_in(padding[0])} if padding else {}
        window = self._window([kernel.shape[axis] for axis in of.kernel[:-2]], **given)
        spatial = (w.count_in(image.shape[a]) for w, a in zip(window, of.image[1:-1], strict=True))
        in_order = (
            image.shape[of.image[0]] // of.batch_groups,
            *spatial,
            kernel.shape[of.kernel[-1]],
        )
        shape = [in_order[of.output.index(axis)] for axis in range(len(in_order))]
        return self._made("convolution", shape, image, kernel, convolution=of, window=window)


def _scalars(vector: Operation) -> Iterator[Operation]:
    if vector.opcode == "concatenate":
        yield from (scalar for part in vector.operands for scalar in _scalars(part))
    elif vector.value is not None:
        yield from (build.constant(each, vector.dtype) for each in vector.value)
    else:
        parts = (slices.Pick(vector, 0, index).built() for index in range(vector.size))
        yield from (build.reshaped(slices.before_reshapes(each), ()) for each in parts)


def _slice(
    source: Operation, starts: Sequence[int], limits: Sequence[int], strides: Sequence[int]
) -> Operation:
    """A plain slice never has a symbolic start."""
    lengths = [limit - start for start, limit in zip(starts, limits, strict=True)]
    if sizes.is_symbolic(*starts):
        source = slices.block_of(source, [build.size(each, "s32") for each in starts], lengths)
        starts = [0] * len(starts)
    shape = [-(-length // stride) for length, stride in zip(lengths, strides, strict=True)]
    if tuple(shape) == source.shape and math.prod(strides) == 1:
        return source
    spans = [
        {"start": start, "limit": start + length, "stride": stride}
        for start, length, stride in zip(starts, lengths, strides, strict=True)
    ]
    result = build.row_major(source.dtype, shape)
    return build.operation("slice", result, source, attributes={"slice_dimensions": spans})
