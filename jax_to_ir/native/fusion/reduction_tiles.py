"""Computes and reduces a large array one tile at a time, if nothing else reads it.

Both XLA's long reductions and the runtime's read their operand from memory."""

from jax_to_ir.native.fusion import reductions, tiles
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import rewritten

# In elements. A tile fits the second-level cache.
_MOST_MATERIALIZED, _TILE = 1 << 20, 1 << 17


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
        has_tiles = array.opcode in tiles.HAVE_TILES and array not in graph.roots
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
    cut = tiles.cut_along(reduce, 0, axis)
    parts = tiles.parts_of(graph, [cut], lambda part: part[1] is not None and part[0] in transients)
    return tiles.in_a_loop([cut], parts, min(max(_TILE // tiles.widest(parts), 1), cut.length))[0]
