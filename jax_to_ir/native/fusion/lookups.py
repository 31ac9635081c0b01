"""Gives the runtime the lookups in a narrow embedding, so that it can read them from panels."""

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.runtime_calls import Arguments, placeholder
from jax_to_ir.native.graph import slices, views
from jax_to_ir.native.plan import steps

# A second copy of a smaller table costs little.
_LEAST_ELEMENTS = 1 << 14


def fuse_lookups(graph: Draft) -> None:
    for lookup in graph.operations:
        if not (indices := slices.rows_taken(lookup)) or lookup in graph.constants:
            continue
        if (table := lookup.operands[0]).is_symbolic:
            continue
        is_narrow = table.dtype in ("bf16", "s8", "u8") and table.opcode in ("constant", "weight")
        rows, length = table.shape[0], table.size // table.shape[0]
        is_matrix = lookup in graph.from_stacks and len(table.shape) > 2
        if is_matrix or not is_narrow or table.size < _LEAST_ELEMENTS:
            continue
        arguments = Arguments()
        step = steps.LookUpRows(
            origin=steps.Origin(lookup),
            table=arguments.add(table),
            indices=arguments.add(slices.clamped(indices, rows - 1)),
            result=placeholder(table.dtype, (indices.size, length)),
        )
        call, order = RuntimeCall("look_up_rows"), views.dense(lookup.size)
        graph.replace_by_call(lookup, order, step, call, arguments, table.dtype)
