"""Writes nests of loops as LLVM IR. cc_consumer/native/kernels/launch.h has their signature."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.objects.instructions import Value, constant, type_of
from jax_to_ir.native.objects.nodes import NodeWriter
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Access, Affine, Loop, Nest, Variable
from jax_to_ir.native.targets import Target
from jax_to_ir.signature.dtypes import to_numpy

# The level of what comes after the inner loops.
_AFTER = 1 << 30
# Elements this close, such as the coordinates of points, are loaded together and then picked.
_SHUFFLED_STRIDES = (2, 3, 4)


def definition(nests: Sequence[Nest], num_buffers: int, target: Target) -> tuple[str, str]:
    """Its parameters and its body. The results are the last buffers, in reverse."""
    writer = _Writer(target)
    slots = (
        writer.emit("ptr", 1, f"getelementptr ptr, ptr %buffers, i32 {i}")
        for i in range(num_buffers)
    )
    writer.buffers = [writer.emit("ptr", 1, f"load ptr, {slot}") for slot in slots]
    for nest in nests:
        writer.write(nest)
    parameters = "ptr %buffers, ptr %sizes, i64 %begin, i64 %end, i64 %parts"
    return parameters, "\n".join([*writer.sizes.lines, *writer.lines, "ret void"])


def comparator(is_before: Node, target: Target) -> tuple[str, str]:
    """As cc_consumer/native/kernels/xla_abi.h declares one."""
    writer, nodes = _Writer(target), expressions.in_order([is_before])
    count = 1 + max((node.detail.buffer for node in nodes if node.opcode == "load"), default=0)
    slots = (
        writer.emit("ptr", 1, f"getelementptr i64, ptr %values, i32 {i}") for i in range(count)
    )
    writer.buffers = [writer.emit("ptr", 1, f"load ptr, {slot}") for slot in slots]
    writer.compute(nodes)
    return "ptr %values", "\n".join([*writer.lines, f"ret {writer.values[is_before]}"])


def _misalignment(nest: Nest, loop: Loop) -> int:
    """By how many trips each of its rows starts after a whole vector of the result, if that is
    the same for all. A stencil's inner part starts one element after."""
    place = nest.stores[0].detail.place
    strides = [place.stride_of(each.counter) for each in nest.outer if each is not loop]
    if sizes.is_symbolic(place.offset, *strides) or place.stride_of(loop.counter) != 1:
        return 0
    is_regular = loop.trips >= 4 * nest.lanes and not any(each % nest.lanes for each in strides)
    return int(place.offset % nest.lanes) if is_regular else 0


@dataclasses.dataclass(frozen=True)
class _Vector:
    """The trips that the vectorized loop takes at once."""

    counter: Variable | None = None
    lanes: int = 1
    # For the last, partial ones: which lanes have a trip, and the last of those.
    mask: Value | None = None
    last: Value | None = None


class _Writer(NodeWriter):
    """It computes each node in the outermost loop that it can be in."""

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.buffers: list[Value] = []
        self.values: dict[Node, Value] = {}
        self._index_type = f"s{8 * target.pointer_bytes}"
        self.calls_libm = target.is_bare_metal
        self._counters: dict[Variable, Value] = {}
        self._vector = _Vector()

    def write(self, nest: Nest) -> None:
        self._nest, self._loops = nest, nest.outer + nest.inner
        depths = {loop.counter: depth for depth, loop in enumerate(self._loops, start=1)}
        self._levels: dict[Node, int] = {}
        for node in nest.nodes:
            terms = node.detail.place.terms if isinstance(node.detail, Access) else ()
            own = {
                "carried": len(depths),
                "reload": len(depths),
                "store": len(nest.outer),
                "final": _AFTER,
            }
            self._levels[node] = max(
                own.get(node.opcode, 0),
                max((depths.get(variable, 0) for variable, _ in terms), default=0),
                max((self._levels[operand] for operand in node.operands), default=0),
            )
        # What is computed before the loops may not exist if the result is empty.
        count = functools.reduce(lambda a, loop: a * loop.trips, nest.outer, 1)
        if sizes.least(count) > 0:
            self._level(0, [])
        else:
            self.when(self.compare(self.sizes.of(count), "GT", 0), lambda: self._level(0, []), [])

    def compute(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node.opcode not in ("carried", "final"):
                self.values[node] = self._value(node)

    def _level(self, depth: int, carried: list[Value]) -> list[Value]:
        """All that is inside that many loops. It gives the next values of the accumulators."""
        nest, sums = self._nest, self._nest.accumulators
        self.values |= {each.carried: value for each, value in zip(sums, carried, strict=False)}
        self.compute([node for node, level in self._levels.items() if level == depth])
        if depth == len(self._loops):
            updates = [self._spread(self.values[each.update], self._vector.lanes) for each in sums]
            if sums and self._vector.mask and self._is_along_sums():
                return [
                    self.select(self._vector.mask, *pair)
                    for pair in zip(updates, carried, strict=True)
                ]
            return updates
        if depth != len(nest.outer):
            return self._loop(depth, carried)
        lanes = nest.lanes if self._is_along_sums() else self._vector.lanes
        finals = self._loop(
            depth, [self._spread(self.values[each.initial], lanes) for each in sums]
        )
        for each, value in zip(sums, finals, strict=True):
            self.values[each.final] = self._folded(value) if self._is_along_sums() else value
        self.compute([node for node, level in self._levels.items() if level == _AFTER])
        return []

    def _is_along_sums(self) -> bool:
        return any(loop.counter is self._nest.vectorized for loop in self._nest.inner)

    def _folded(self, vector: Value) -> Value:
        while vector.lanes > 1:
            half = vector.lanes // 2
            halves = [self.gather([vector], [(0, at + i) for i in range(half)]) for at in (0, half)]
            vector = self.apply(str(self._nest.joined_by), vector.dtype, halves)
        return vector

    def _loop(self, depth: int, carried: list[Value]) -> list[Value]:
        loop, nest, around = self._loops[depth], self._nest, self._vector
        is_vectorized = loop.counter is nest.vectorized
        lanes = nest.lanes if is_vectorized else 1
        begin, end = self._range(loop)

        def trip(counter: Value, vector: _Vector, values: list[Value]) -> list[Value]:
            self._counters[loop.counter], self._vector = (
                counter,
                vector if is_vectorized else around,
            )
            after = self._level(depth + 1, values)
            self._vector = around
            return after

        done, whole = begin, _Vector(loop.counter, lanes)
        if is_vectorized and self._may_overlap(loop):
            last, end = self.binary("sub", end, lanes), self.binary("add", end, lanes - 1)
            early = self.binary("sub", begin, _misalignment(nest, loop))

            def overlapping(at: Value, values: list[Value]) -> list[Value]:
                inside = self.intrinsic("smax", self.intrinsic("smin", at, last), begin)
                return trip(inside, whole, values)

            return self.repeat(early, end, lanes, overlapping, carried)[1]
        if sizes.most(loop.trips) >= lanes or not is_vectorized:
            done, carried = self.repeat(
                begin, end, lanes, lambda at, values: trip(at, whole, values), carried
            )
        rest, is_shared = loop.trips % lanes, loop.counter is nest.shared
        if not is_vectorized or not (rest or is_shared):
            return carried
        if not sizes.is_symbolic(rest) and not is_shared and not carried:
            return trip(done, _Vector(loop.counter, rest), carried)

        def partial_trip() -> list[Value]:
            last = self.binary("sub", self.binary("sub", end, done), 1)
            most = self.splat(self.cast("trunc", last, "s32"), lanes)
            mask = self.compare(constant(np.arange(lanes), "s32", lanes), "LE", most)
            return trip(done, _Vector(loop.counter, lanes, mask, last), carried)

        return self.when(self.compare(done, "LT", end), partial_trip, carried)

    def _may_overlap(self, loop: Loop) -> bool:
        """Whether its last vector can do some trips again, in place of code for a partial one."""
        nest = self._nest
        return (
            not sizes.is_symbolic(loop.trips)
            and loop.trips > nest.lanes
            and loop.trips % nest.lanes > 0
            and loop.counter is not nest.shared
            and loop in nest.outer
            and not nest.is_in_place
            and all(node.opcode != "reload" for node in self._levels)
        )

    def _range(self, loop: Loop) -> tuple[Value, Value]:
        if loop.counter is not self._nest.shared:
            return constant(0, self._index_type), self.sizes.of(loop.trips, self._index_type)
        products = (
            self.binary("mul", self.sizes.of(loop.trips), Value(n, "s64"))
            for n in ("%begin", "%end")
        )
        begin, end = (self.binary("udiv", each, Value("%parts", "s64")) for each in products)
        return self.cast("trunc", begin, self._index_type), self.cast(
            "trunc", end, self._index_type
        )

    def _spread(self, value: Value, lanes: int) -> Value:
        if value.lanes == lanes:
            return value
        if value.name[0] == "%":
            return self.splat(value, lanes)
        return Value(f"splat ({value})", value.dtype, lanes)

    def _value(self, node: Node) -> Value:
        match node.opcode:
            case "constant":
                return constant(np.frombuffer(node.detail, to_numpy(node.dtype)), node.dtype)
            case "index":
                return self._index(node.detail.place, node.dtype)
            case "load" | "reload":
                stored = self._load(node.detail, self.stored_type(node.dtype))
                return stored if node.dtype == "bf16" else self.widened(stored, node.dtype)
            case "widen":
                return self.widened(self.values[node.operands[0]], "bf16")
            case "prefix":
                return self._prefix(self.values[node.operands[0]], node.detail)
            case "latest":
                value = self.values[node.operands[0]]
                last = [(0, value.lanes - 1)] * value.lanes
                return self.gather([value], last) if self._is_along_sums() else value
            case "store":
                value = self.narrowed(self.values[node.operands[0]], node.dtype)
                self._store(node.detail, self._spread(value, self._vector.lanes))
                return value
        operands = [self.values[each] for each in node.operands]
        lanes = max(each.lanes for each in operands)
        return self.of_node(node, [self._spread(each, lanes) for each in operands])

    def _prefix(self, terms: Value, opcode: str) -> Value:
        lanes = self._vector.lanes if self._is_along_sums() else 1
        for shift in (1 << power for power in range((lanes - 1).bit_length())):
            terms = self._spread(terms, lanes)
            earlier = self.gather([terms], [(0, max(lane - shift, 0)) for lane in range(lanes)])
            joined = self.apply(opcode, terms.dtype, [earlier, terms])
            terms = self.gather([terms, joined], [(int(i >= shift), i) for i in range(lanes)])
        return terms

    def _parts(self, place: Affine) -> tuple[Value, int, list[tuple[Value, int]]]:
        """That of the first lane, the stride from lane to lane, and the terms that are vectors."""
        first, vectors = self.sizes.of(place.offset, self._index_type), []
        for variable, stride in place.terms:
            value = self.values[variable.node] if variable.node else self._counters.get(variable)
            if value and value.lanes > 1:
                vectors.append((value, stride))
            elif value:
                first = self._plus(first, value, stride)
        counter = self._vector.counter
        return first, place.stride_of(counter) if counter and self._vector.lanes > 1 else 0, vectors

    def _plus(self, total: Value, value: Value, stride: int) -> Value:
        factor = self._spread(self.sizes.of(stride, total.dtype), total.lanes)
        return self.binary(
            "add", total, self.binary("mul", self.apply("convert", total.dtype, [value]), factor)
        )

    def _index(self, place: Affine, dtype: str) -> Value:
        if not place.terms:
            return self.sizes.of(place.offset, dtype)
        (first, stride, vectors), lanes = self._parts(place), self._vector.lanes
        index = self.apply("convert", dtype, [first])
        if stride:
            numbers = constant(np.arange(lanes), dtype, lanes)
            if last := self._vector.last:
                numbers = self.intrinsic(
                    "umin", numbers, self.splat(self.apply("convert", dtype, [last]), lanes)
                )
            vectors.append((numbers, stride))
        for vector, its_stride in vectors:
            index = self._plus(self._spread(index, lanes), vector, its_stride)
        return index

    def _pointers(self, access: Access, dtype: str) -> tuple[list[Value], int]:
        """One if the lanes are that many elements apart, and else one for each lane. A lane that
        has no trip gets one that is in the array too."""
        assert access.buffer is not None
        (first, stride, vectors), vector = self._parts(access.place), self._vector
        is_reversed = stride == -1 and not vector.mask
        if not vectors and (stride in (0, 1) or is_reversed):
            places = [self.binary("sub", first, vector.lanes - 1) if is_reversed else first]
        else:
            places = []
            for lane in range(vector.lanes):
                number = constant(lane, first.dtype)
                number = self.intrinsic("umin", number, vector.last) if vector.last else number
                place = self._plus(first, number, stride) if stride else first
                for values, its_stride in vectors:
                    place = self._plus(place, self.lane(values, lane), its_stride)
                places.append(place)
        start = f"getelementptr {type_of(dtype)}, {self.buffers[access.buffer]}"
        return [self.emit("ptr", 1, f"{start}, {each}") for each in places], stride

    def _reversed(self, vector: Value) -> Value:
        return self.gather([vector], [(0, lane) for lane in reversed(range(vector.lanes))])

    def _load(self, access: Access, dtype: str) -> Value:
        pointers, stride = self._pointers(access, dtype)
        is_regular = not self._vector.mask and not self._parts(access.place)[2]
        if stride in _SHUFFLED_STRIDES and is_regular:
            places = range(0, stride * len(pointers), stride)
            span = self.load(pointers[0], dtype, places[-1] + 1)
            return self.gather([span], [(0, place) for place in places])
        if len(pointers) == 1 and stride:
            loaded = self.load(pointers[0], dtype, self._vector.lanes, self._vector.mask)
            return loaded if stride == 1 else self._reversed(loaded)
        elements = [self.load(each, dtype) for each in pointers]
        return self.gather(elements, [(lane, 0) for lane in range(len(elements))])

    def _store(self, access: Access, value: Value) -> None:
        pointers, stride = self._pointers(access, value.dtype)
        if len(pointers) == 1 and stride:
            return self.store(
                value if stride == 1 else self._reversed(value), pointers[0], self._vector.mask
            )
        # The lanes without a trip have the place of the last that has one, which thus comes later.
        for lane, pointer in reversed(list(enumerate(pointers))):
            self.store(self.lane(value, lane), pointer)
