"""Computes the gradient of attention a few heads or queries at a time, from scores that it makes
again. Nothing then reads those of the forward pass, so attention.py can take that."""

import dataclasses
from collections.abc import Iterator

from jax_to_ir.native.fusion import reductions, tiles
from jax_to_ir.native.fusion.tiles import Cut, Part
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import reached, replaced

# In scores. A few tiles fit the second-level cache.
_MOST_STORED, _TILE = 1 << 19, 1 << 16
# Each tile of queries reads all the keys and values, and adds to all their gradients.
_LEAST_QUERIES = 64
_KEEP_THE_SIZE = tiles.HAVE_TILES - {"reduce"}


def tile_gradients(graph: Graph) -> Graph:
    """A tile that is still large is cut along its next axis."""
    while replacements := _one_gradient_in_tiles(graph):
        graph = Graph(replaced(graph.entry, replacements))
    return graph


def _one_gradient_in_tiles(graph: Graph) -> dict[Operation, Operation]:
    return next(filter(None, (each.in_tiles() for each in _find(graph))), {})


def _find(graph: Graph) -> Iterator["_Attention"]:
    large: dict[Operation, None] = {}
    for each in graph.operations:
        if each.touches_symbolic or each.size <= _MOST_STORED:
            continue
        is_product = each.opcode == "dot" and all(o.size < each.size for o in each.operands)
        if is_product or (each.opcode in _KEEP_THE_SIZE and large.keys() & each.operands):
            large[each] = None

    def neighbours(each: Operation) -> Iterator[Operation]:
        return (other for other in (*each.operands, *graph.users[each]) if other in large)

    for exponential in (each for each in large if each.opcode == "exponential"):
        scores = reached([exponential], neighbours)
        dots = [each for each in scores if each.opcode == "dot"]
        readers = {user for each in scores for user in graph.users[each]} - scores
        is_summed = all(
            (each.opcode == "dot" or reductions.reducer_of(each)) and not each.touches_symbolic
            for each in readers
        )
        if len(dots) > 1 and is_summed and graph.roots.isdisjoint(scores):
            linear = max(operand.size for dot in dots for operand in dot.operands)
            yield _Attention(graph, exponential, scores, readers, linear)


@dataclasses.dataclass
class _Attention:
    graph: Graph
    exponential: Operation
    # The scores, the gradients of the weights, and all that is made of them and is as large.
    scores: set[Operation]
    readers: set[Operation]
    # The size of the queries or the keys. What is no larger may be stored.
    linear: int

    def __post_init__(self) -> None:
        def later(each: Operation) -> Iterator[Operation]:
            users = (user for user in self.graph.users[each] if user not in self.scores)
            return (user for user in users if user.opcode in {"broadcast", *tiles.HAVE_TILES})

        # The maxima and the sums of the rows, up to where they meet the scores again.
        summed = reached((each for each in self.readers if each.opcode == "reduce"), later)
        self._made_again = reached(
            self.scores, lambda each: (o for o in each.operands if o in summed)
        )

    def in_tiles(self) -> dict[Operation, Operation]:
        """The next replacements, if one axis cuts all that the last results are made from."""
        results = sorted(self.readers - self._made_again, key=self.graph.position.__getitem__)
        earlier = reached(
            (o for each in results for o in each.operands), lambda each: each.operands
        )
        by_result = [dict(self._cuts(each)) for each in results if each not in earlier]
        axes = set.intersection(*map(set, by_result)) if by_result else set()
        if not axes:
            return {}
        cuts = [each[min(axes)] for each in by_result]
        parts = tiles.parts_of(self.graph, cuts, self._is_computed)
        size = max(_TILE // tiles.widest(parts), _LEAST_QUERIES if len(axes) == 1 else 1)
        if size >= cuts[0].length:
            return {}
        if widened := self._sums_in_f64():
            return widened
        values = tiles.in_a_loop(cuts, parts, size)
        return {cut.result: value for cut, value in zip(cuts, values, strict=True)}

    def _sums_in_f64(self) -> dict[Operation, Operation]:
        """Each weight's gradient loses the weighted sum of its row's. If the values are alike,
        little but the error of that sum remains."""
        return {
            each: build.converted(
                build.reduced(build.converted(each.operands[0], "f64"), each.dimensions), "f32"
            )
            for each in self.readers & self._made_again
            if each.dtype == "f32"
            and reductions.is_float_sum(each)
            and each.operands[0].opcode == "multiply"
        }

    def _cuts(self, result: Operation) -> Iterator[tuple[int, Cut]]:
        """Those that store no score, each with its axis in the exponential."""
        number, array = next(pair for pair in enumerate(result.operands) if pair[1] in self.scores)
        for axis in (axis for axis, size in enumerate(array.shape) if size > 1):
            cut = tiles.cut_along(result, number, axis)
            parts = tiles.parts_of(self.graph, [cut], self._is_computed)
            if all(operands for (each, _), operands in parts.items() if each in self._made_again):
                yield from (
                    (a, cut) for each, a in parts if each is self.exponential and a is not None
                )

    def _is_computed(self, part: Part) -> bool:
        array, axis = part
        if array in self._made_again:
            return axis is not None
        is_mask = array.opcode in _KEEP_THE_SIZE and array.size > self.linear
        return is_mask or array.opcode == "broadcast"
