"""Puts weights of under 32 bits into panels, each lane of which holds several terms.

That happens now for a constant, on loading for a weight of a class, and otherwise in each call."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from jax_to_ir.native.passes.pack_weights import (
    Array,
    in_panels,
    packed_form,
    packing_step,
    reading_panels,
)
from jax_to_ir.native.plan.buffers import Allocation, Buffer, constant
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.plan.steps import Gemm, LookUpRows, NarrowWeights, PackPanels, Step
from jax_to_ir.native.targets import Target
from jax_to_ir.signature.dtypes import bits_of


def pack_narrow_weights(plan: Plan) -> Plan:
    target = plan.options.target
    known: dict[object, tuple[Buffer, str]] = {}
    on_loading: list[PackPanels] = []
    # The panels of each matrix whose rows are the columns of a GEMM, as an embedding's are.
    by_rows: dict[object, Buffer] = {}

    def pack(gemm: Gemm) -> Gemm:
        if not gemm.narrow or not gemm.rhs.is_invariant:
            return gemm
        key = packed_form(gemm), gemm.narrow.encoding, gemm.narrow.group_size
        if key not in known and gemm.rhs.is_loaded:
            on_loading.append(_packing_step(gemm, gemm.narrow, target))
            known[key] = on_loading[-1].result, gemm.narrow.encoding
        elif key not in known:
            known[key] = _packed_constant(gemm, gemm.narrow, target)
        panels, encoding = known[key]
        narrow = dataclasses.replace(gemm.narrow, encoding=encoding)
        if (
            bits_of(encoding) == bits_of(gemm.rhs.dtype)
            and gemm.shape.rhs.row == gemm.rhs.count == 1
        ):
            by_rows[_table(gemm.rhs, gemm.shape.k)] = panels
        return dataclasses.replace(reading_panels(gemm, panels), narrow=narrow)

    def look_up_in_panels(lookup: LookUpRows) -> LookUpRows:
        if not (panels := by_rows.get(_table(lookup.table, lookup.result.shape[-1]))):
            return lookup
        return dataclasses.replace(lookup, table=panels, panel_columns=target.panel_bytes // 4)

    plan = plan.map_steps(Gemm, pack).with_preparation(on_loading)
    plan = plan.map_steps(LookUpRows, look_up_in_panels)
    entry_points = tuple(_packing_in_each_call(entry, plan) for entry in plan.entry_points)
    return dataclasses.replace(plan, entry_points=entry_points)


def _table(matrix: Buffer, row_length: int) -> object:
    return matrix.identity, matrix.offset, matrix.size, row_length


def _packing_in_each_call(entry: EntryPoint, plan: Plan) -> EntryPoint:
    """The rest share one allocation, since a GEMM needs the workspace for itself."""
    alone, target = Plan(plan.options, (entry,)), plan.options.target
    sizes = [
        _packed_size(g, g.narrow, target)
        for g in alone.steps_of(Gemm)
        if g.narrow and not g.is_packed
    ]
    if not sizes:
        return entry
    allocation = Allocation(-1, max(sizes))

    def with_packing(sequence: Sequence[Step]) -> Iterator[Step]:
        for step in sequence:
            if isinstance(step, Gemm) and step.narrow and not step.is_packed:
                packing = _packing_step(step, step.narrow, target)
                panels = Buffer(allocation, 0, _packed_size(step, step.narrow, target))
                yield dataclasses.replace(packing, source=step.rhs, result=panels)
                yield dataclasses.replace(step, rhs=panels, is_packed=True)
            else:
                yield step

    (entry,) = alone.map_sequences(with_packing).entry_points
    return dataclasses.replace(entry, allocations=(*entry.allocations, allocation))


def _packed_size(gemm: Gemm, narrow: NarrowWeights, target: Target) -> int:
    rows = -(-gemm.shape.k * bits_of(narrow.encoding) // 32)
    return -(-4 * gemm.shape.n // target.panel_bytes) * rows * target.panel_bytes


def _packing_step(gemm: Gemm, narrow: NarrowWeights, target: Target) -> PackPanels:
    step = packing_step(gemm, _packed_size(gemm, narrow, target))
    sizes = (bits_of(narrow.encoding), target.panel_bytes // 4)
    return dataclasses.replace(step, narrow_sizes=sizes)


def _packed_constant(gemm: Gemm, narrow: NarrowWeights, target: Target) -> tuple[Buffer, str]:
    """With its encoding, which is of 4 bits wherever the values allow that."""
    matrices = [_matrix(gemm, rhs) for rhs in gemm.rhs.choices]
    encoding, k = narrow.encoding, gemm.shape.k
    if encoding in ("s8", "u8") and (narrow.group_size == k or narrow.group_size % 8 == 0):
        values = [each.view(np.int8) if encoding == "s8" else each for each in matrices]
        least, most = min(map(np.min, values)), max(map(np.max, values))
        encoding = (
            "s4" if least >= -8 and most < 8 else "u4" if least >= 0 and most < 16 else encoding
        )
    packed = (in_panels(_in_words(each, bits_of(encoding))[None], target) for each in matrices)
    return constant(b"".join(each.tobytes() for each in packed)), encoding


def _in_words(weights: Array, bits: int) -> Array:
    rows = np.zeros((-(-len(weights) * bits // 32), weights.shape[1]), np.uint32)
    for position in range(32 // bits):
        terms = weights[position :: 32 // bits].astype(np.uint32) & (1 << bits) - 1
        rows[: len(terms)] |= terms << position * bits
    return rows


def _matrix(gemm: Gemm, rhs: Buffer) -> Array:
    """As [k, n] unsigned integers."""
    shape = gemm.shape
    elements = np.frombuffer(rhs.content or b"", f"u{max(rhs.width, 1)}")
    if not rhs.width:
        elements = np.stack([elements & 15, elements >> 4], axis=1).ravel()
    strides = [stride * elements.itemsize for stride in (shape.rhs.row, shape.rhs.column)]
    return np.ndarray((shape.k, shape.n), elements.dtype, elements, 0, strides)
