"""Slices that take one index along one axis, and those whose elements follow one another."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.operations import Operation

# A number, or a scalar that is clamped into the array when the function runs.
Index = int | Operation


@dataclasses.dataclass(frozen=True)
class Pick:
    """`source` at `index` along `axis`. The result keeps that axis, with a size of 1."""

    source: Operation
    axis: int
    index: Index

    def built(self) -> Operation:
        sizes = [1 if axis == self.axis else n for axis, n in enumerate(self.source.shape)]
        starts = [self.index if axis == self.axis else 0 for axis in range(len(sizes))]
        return block_of(self.source, starts, sizes)


def block_of(source: Operation, starts: Sequence[Index], sizes: Sequence[int]) -> Operation:
    if all(isinstance(start, int) for start in starts):
        spans = zip(starts, sizes, strict=True)
        return build.sliced(source, [(at, at + n) for at, n in spans if isinstance(at, int)])
    attributes = {"dynamic_slice_sizes": list(sizes)}
    result = build.row_major(source.dtype, sizes)
    return build.operation("dynamic-slice", result, source, *scalars(starts), attributes=attributes)


def scalars(starts: Sequence[Index]) -> list[Operation]:
    """As the operands of a dynamic slice, which have one type."""
    dtype = next((start.dtype for start in starts if isinstance(start, Operation)), "s32")
    return [build.constant(each, dtype) if isinstance(each, int) else each for each in starts]


def starts_of(block: Operation) -> list[Index] | None:
    """Of a slice without gaps, or a dynamic one."""
    if block.opcode == "dynamic-slice":
        axes = zip(block.operands[1:], block.shape, block.operands[0].shape, strict=True)
        return [0 if size == whole else start for start, size, whole in axes]
    if block.opcode != "slice":
        return None
    spans = block.attributes.get("slice_dimensions", [])
    has_gaps = any(span["stride"] != 1 for span in spans)
    return None if has_gaps else [span.get("start", 0) for span in spans]


def as_pick(block: Operation) -> Pick | None:
    if not (starts := starts_of(block)):
        return None
    source = block.operands[0]
    cut = [axis for axis, size in enumerate(block.shape) if size != source.shape[axis]]
    is_pick = len(cut) == 1 and block.shape[cut[0]] == 1
    return Pick(source, cut[0], starts[cut[0]]) if is_pick else None


def contiguous_starts(block: Operation) -> list[tuple[Index, int, int]] | None:
    """If it is one run of its operand: each start, the most that it can be, and its stride."""
    if not (starts := starts_of(block)):
        return None
    whole = block.operands[0].shape
    first = next((axis for axis, size in enumerate(block.shape) if size > 1), len(whole))
    if block.shape[first + 1 :] != whole[first + 1 :]:
        return None
    return [
        (start, whole[axis] - block.shape[axis], math.prod(whole[axis + 1 :]))
        for axis, start in enumerate(starts)
    ]


def clamped(index: Operation, most: int) -> Operation:
    """As the s32 that a dynamic slice takes it for."""
    wide = index if index.dtype in ("s64", "u32", "u64") else build.converted(index, "s32")
    inside = build.apply("maximum", wide, build.filled(wide, 0))
    return build.converted(build.apply("minimum", inside, build.filled(wide, most)), "s32")


def before_reshapes(value: Operation) -> Operation:
    while value.opcode == "reshape":
        (value,) = value.operands
    return value


def axis_before_reshape(reshape: Operation, axis: int) -> int | None:
    """The operand's axis that it keeps whole as `axis`, if there is one."""
    before, shape = math.prod(reshape.shape[:axis]), reshape.operands[0].shape
    same = (i for i, size in enumerate(shape) if size == reshape.shape[axis])
    return next((i for i in same if math.prod(shape[:i]) == before), None)


def rows_taken(lookup: Operation) -> Operation | None:
    """Their indices, if a gather or a dynamic slice gives whole rows of its operand in turn."""
    if lookup.opcode not in ("dynamic-slice", "gather") or not lookup.shape or not lookup.size:
        return None
    table, indices = lookup.operands[:2]
    row = [1, *table.shape[1:]]
    if indices.dtype not in ("s32", "s64", "u32", "u64"):
        return None
    if lookup.opcode == "dynamic-slice":
        return build.reshaped(indices, [1]) if list(lookup.shape) == row else None
    numbers, rank = lookup.attributes["gather_dimension_numbers"], len(lookup.shape)
    window = numbers.get("offset_dims", [])
    takes_rows = (
        lookup.attributes["gather_slice_sizes"] == row
        and numbers.get("start_index_map") == [0]
        and window == list(range(rank - len(window), rank))
        and not numbers.get("operand_batching_dims")
    )
    return build.reshaped(indices, [indices.size]) if takes_rows else None


def rows_of(table: Operation, indices: Operation) -> Operation:
    numbers = {
        "offset_dims": list(range(1, len(table.shape))),
        "collapsed_slice_dims": [0],
        "start_index_map": [0],
        "index_vector_dim": 1,
    }
    attributes = {"gather_dimension_numbers": numbers, "gather_slice_sizes": [1, *table.shape[1:]]}
    result = build.row_major(table.dtype, [indices.size, *table.shape[1:]])
    return build.operation("gather", result, table, indices, attributes=attributes)
