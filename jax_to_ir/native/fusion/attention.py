"""Recognizes a matmul, any elementwise function of its scores, a softmax and a second matmul.

Every array is described by digits over one space, [heads and queries, keys]. So it does not matter
how the program orders, groups or repeats its axes."""

import dataclasses
from collections.abc import Sequence

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion import chains, key_masks
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.runtime_calls import Arguments, placeholder
from jax_to_ir.native.fusion.softmax import Softmax
from jax_to_ir.native.fusion.tile_functions import TileFunctionBuilder
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.analysis import moved
from jax_to_ir.native.graph.dots import Side, sides_of
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import is_symbolic, least, most
from jax_to_ir.native.graph.views import Digit, Digits, IrregularError
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.expressions import Node

# With fewer scores or keys, XLA's kernels are as fast. The other two are the runtime's limits.
_LEAST_SCORES, _LEAST_KEYS = 256, 8
_MOST_DEPTH, _MOST_HEAD_AXES = 1024, 4
# Fewer queries do not fill a vector, so they are taken one at a time. That stays faster up to the
# second number if they can share blocks of keys.
_LEAST_QUERIES_IN_LANES, _MOST_QUERIES_SHARING = 4, 8
# A miss is worth a note from this many scores on.
_COSTLY_SCORES = 1 << 14
# For operands of these types, each of these is what a dot does anyway.
_PLAIN_ALGORITHMS = {"ALG_DOT_BF16_BF16_F32": "bf16", "ALG_DOT_F32_F32_F32": "f32"}


@dataclasses.dataclass(frozen=True)
class _Array:
    source: Operation
    # Over [heads and queries], and the strides along the keys and along its own features.
    digits: Digits
    key_stride: int
    feature_stride: int


def fuse_attention(graph: Draft, softmaxes: Sequence[Softmax]) -> None:
    by_scores = {softmax.scores: softmax for softmax in softmaxes}
    for dot in graph.operations if by_scores else ():
        if dot.opcode != "dot" or dot in graph.taken or not dot.size:
            continue
        reasons = []
        for keys_are_on_the_left in (False, True):
            try:
                if _Match(graph, dot, keys_are_on_the_left).fuse(by_scores):
                    break
            except IrregularError:
                pass
            except _MissedError as reason:
                reasons.append(f"attention stores all its scores, because {reason}")
        if reasons and dot not in graph.taken and most(dot.size) >= _COSTLY_SCORES:
            graph.miss(dot, reasons[0])


class _MissedError(Exception):
    """It is attention, but the runtime cannot take it in one pass."""


def _is_of_floats(dot: Operation) -> bool:
    """Whether it has elements, and computing it in f32 is what XLA does."""
    arrays, algorithm = (
        (dot, *dot.operands),
        dot.attributes.get("precision_config", {}).get("algorithm"),
    )
    return (
        all(array.size for array in arrays)
        and dot.dtype in ("f32", "bf16")
        and all(operand.dtype in ("f32", "bf16", "s8", "u8", "s4", "u4") for operand in arrays)
        and all(not algorithm or _PLAIN_ALGORITHMS.get(algorithm) == o.dtype for o in dot.operands)
    )


def _leads_to_matmul(graph: Draft, weights: Operation, depth: int = 6) -> bool:
    users = graph.users[weights] if depth else []
    return any(
        user.opcode == "dot"
        or (user.size == weights.size and _leads_to_matmul(graph, user, depth - 1))
        for user in users
    )


def _stored_as(graph: Draft, value: Operation) -> tuple[Operation, Digits]:
    """As Draft.source_of, but it also sees through a convert that widens 16 bits."""
    source, digits = graph.source_of(value)
    if source.opcode != "convert" or source.dtype != "f32" or source in graph.taken:
        return source, digits
    (narrow,) = source.operands
    stored, inner = graph.source_of(narrow)
    # XLA would not round the result of arithmetic that it then widens.
    if narrow.dtype not in ("bf16", "f16") or stored.opcode in (*ELEMENTWISE, "dot"):
        return source, digits
    is_dense = inner == views.dense(narrow.size)
    if is_dense or digits == views.dense(value.size):
        return stored, digits if is_dense else inner
    return narrow, digits


class _Match:
    def __init__(self, graph: Draft, dot: Operation, keys_are_on_the_left: bool) -> None:
        self._graph, self._dot, self._is_transposed = graph, dot, keys_are_on_the_left
        self._query, self._key = sides_of(dot)[:: -1 if keys_are_on_the_left else 1]
        self._keys, self._depth = (self._key.size_of(a) for a in (self._key.free, self._key.summed))
        self._rows = dot.size // self._keys

    def fuse(self, by_scores: dict[Operation, Softmax]) -> bool:
        if most(self._dot.size) < _LEAST_SCORES or most(self._keys) < _LEAST_KEYS:
            return False
        if not least(self._keys) or is_symbolic(self._depth):
            return False
        order = views.dense(self._dot.size)
        if self._is_transposed:
            sizes = [self._query.size_of(self._query.batch), self._query.size_of(self._query.free)]
            order = views.transposed(order, [*sizes, self._keys], (0, 2, 1))
        found = (
            c for c in chains.chains_from(self._graph, self._dot, order) if c.root in by_scores
        )
        if not (chain := next(found, None)):
            return False
        softmax, order = by_scores[chain.root], chain.orders[chain.root]
        for move in softmax.moves:
            order = moved(move, order)
        is_along_keys = views.by_axis(order, softmax.result.shape)[softmax.axis] == views.dense(
            self._keys
        )
        is_alone = (
            softmax.inside.issuperset(self._graph.users[chain.root])
            and chain.root not in self._graph.roots
        )
        if not is_along_keys or not _leads_to_matmul(self._graph, softmax.result):
            return False
        if not is_alone:
            raise _MissedError("something besides the softmax reads them")
        if self._depth > _MOST_DEPTH:
            raise _MissedError(f"a key has {self._depth} features, and the limit is {_MOST_DEPTH}")
        return self._fuse_from(chain, softmax, order)

    def _fuse_from(self, chain: chains.Chain, softmax: Softmax, order: Digits) -> bool:
        """`order` is that of the result of the softmax."""
        graph, between = self._graph, [softmax.result]
        while (user := graph.only_user(between[-1])) and user.opcode != "dot":
            if chains.is_permutation(user):
                order = moved(user, order)
            elif user.opcode != "convert" or user.dtype not in ("f32", "bf16"):
                raise _MissedError(f"`{user.opcode}` comes between the softmax and the values")
            between.append(user)
        if not user or user.operands[0] is user.operands[1]:
            raise _MissedError("something besides the matmul with the values reads the weights")
        if not _is_of_floats(self._dot) or not _is_of_floats(user):
            raise _MissedError("its matmuls are not plain ones in f32 or bf16")
        # A convert to bf16 rounds the weights, which we leave out only if the result is bf16 too.
        if user.dtype != "bf16" and any(each.dtype == "bf16" for each in between):
            raise _MissedError("its weights are rounded to bf16, though its result is f32")
        weights, value = sides_of(user)[:: 1 if user.operands[0] is between[-1] else -1]
        if weights.grouped(order)[2] != views.dense(self._keys):
            return False
        outputs = [user]
        while (after := graph.only_user(outputs[-1])) and after.opcode == "transpose":
            outputs.append(after)

        arrays = [*self._query_and_key(), *self._value_and_output(weights, value, order, outputs)]
        step = self._step(
            arguments := Arguments(), arrays, chain, softmax, value.size_of(value.free)
        )
        if not step:
            return False
        scores = self._dot.size
        flops = scores * (2 * self._depth + 2 * step.shape.value_depth + 4)
        call = RuntimeCall("attention", flops=flops, transcendentals=scores)
        graph.replace_by_call(outputs[-1], views.dense(user.size), step, call, arguments)
        graph.taken.update(chain.orders, softmax.inside, between, outputs)
        return True

    def _in_place(self, side: Side, even: Sequence[int]) -> tuple[Operation, list[Digits]]:
        """Where it lies already, if the groups of axes at `even` each have one stride there."""
        is_query = side is self._query
        source, digits = (Draft.source_of if is_query else _stored_as)(self._graph, side.array)
        try:
            groups = side.grouped(digits)
            if all(views.stride_of(groups[index]) for index in even):
                return source, groups
        except IrregularError:
            pass
        return side.array, side.grouped(views.dense(side.array.size))

    def _query_and_key(self) -> list[_Array]:
        source, (batch, queries, depth) = self._in_place(self._query, [2])
        query = _Array(source, views.merged(batch, queries), 0, views.stride_of(depth))
        source, (batch, keys, depth) = self._in_place(self._key, [1, 2])
        digits = views.merged(batch, [Digit(views.size_of(queries), 0)])
        return [query, _Array(source, digits, views.stride_of(keys), views.stride_of(depth))]

    def _value_and_output(
        self, weights: Side, value: Side, order: Digits, outputs: list[Operation]
    ) -> list[_Array]:
        """`outputs` is the second dot and the transposes after it, which the call does too."""
        batch, queries, _ = weights.grouped(order)
        of_rows = views.merged(batch, queries)
        sizes = [views.size_of(batch), views.size_of(queries), value.size_of(value.free)]

        source, (of_batch, features, keys) = self._in_place(value, [1, 2])
        digits = views.in_order_of(of_rows, views.merged(of_batch, [Digit(sizes[1], 0)]))
        values = _Array(source, digits, views.stride_of(keys), views.stride_of(features))

        forward = views.dense(outputs[0].size)
        for transpose in outputs[1:]:
            forward = moved(transpose, forward)
        places = views.in_order_of(forward, views.dense(outputs[0].size))
        if outputs[0].operands[0] is not weights.array:
            places = views.transposed(places, [sizes[0], sizes[2], sizes[1]], (0, 2, 1))
        rows, features = views.by_axis(places, [self._rows, sizes[2]])
        return [
            values,
            _Array(outputs[-1], views.in_order_of(of_rows, rows), 0, views.stride_of(features)),
        ]

    def _step(
        self,
        arguments: Arguments,
        arrays: list[_Array],
        chain: chains.Chain,
        softmax: Softmax,
        value_depth: int,
    ) -> steps.Attention | None:
        sizes = [1, *views.common_axes([array.digits for array in arrays])]
        by_array = [views.by_axis(array.digits, sizes) for array in arrays]
        axes = [
            steps.HeadAxis(
                size, steps.AttentionStrides(*(sum(d.stride for d in a[i]) for a in by_array))
            )
            for i, size in enumerate(sizes)
        ]
        # The queries are the longest axis that the keys and values do not vary along.
        shared = [
            i for i, axis in enumerate(axes) if not axis.strides.key and not axis.strides.value
        ]
        of_queries = max(shared, key=lambda i: most(sizes[i]))
        others = [i for i in range(1, len(sizes)) if i != of_queries]
        if len(others) > _MOST_HEAD_AXES:
            return None
        queries, (_, key, value, _) = axes[of_queries], arrays
        # As cc_consumer/native/kernels/attention.h states it.
        are_vectors = key.feature_stride == value.feature_stride == 1
        are_vectors &= not self._depth % 8 and not value_depth % 16
        shares_blocks = are_vectors and most(queries.size) <= _MOST_QUERIES_SHARING
        is_by_rows = shares_blocks or most(queries.size) < _LEAST_QUERIES_IN_LANES
        may_be_narrow = key.source.dtype == value.source.dtype in ("bf16", "f16") and are_vectors

        last = [of_queries, len(sizes)][:: 1 if is_by_rows else -1]
        sizes.append(self._keys)
        tile_sizes = (self._rows // queries.size, sizes[last[0]], sizes[last[1]])
        builder = TileFunctionBuilder(self._graph, arguments, tile_sizes, avoids_large_arrays=True)

        def to_result(digits: Digits) -> Digits:
            return views.transposed(digits, sizes, [*others, *last])

        root = builder.of_chain(chain, to_result)
        if softmax.mask:
            mask = builder.side_input(softmax.mask, chain.orders[chain.root], to_result)
            root = Node(
                "select",
                "f32",
                (mask, root, Node("constant", "f32", detail=key_masks.MASKED_SCORE)),
            )
        unused = (axes[0],) * (_MOST_HEAD_AXES - len(others))
        dtypes = ["f32", *[key.source.dtype if may_be_narrow else "f32"] * 2]
        inputs = (
            arguments.add_in_place(self._graph, build.converted(each.source, dtype), True)
            for each, dtype in zip(arrays, dtypes, strict=False)
        )
        return steps.Attention(
            origin=steps.Origin(self._dot),
            shape=steps.AttentionShape(
                (*unused, *(axes[i] for i in others)),
                queries.size,
                self._keys,
                self._depth,
                value_depth,
                dataclasses.replace(queries.strides, key=key.key_stride, value=value.key_stride),
                steps.AttentionStrides(*(array.feature_stride for array in arrays)),
            ),
            is_by_rows=is_by_rows,
            shares_blocks=shares_blocks,
            mask=key_masks.of_scores(root, keys_are_columns=is_by_rows),
            operands=tuple(inputs),
            result=placeholder("f32", arrays[3].source.shape),
            scores=builder.epilogue(root),
        )
