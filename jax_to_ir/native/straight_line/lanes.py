"""Makes the code of a region: that for one of its batch, with a vector in place of each scalar."""

import dataclasses
import math
import re
from collections.abc import Sequence, Set

import numpy as np

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import in_order
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.buffers import aligned
from jax_to_ir.native.plan.expressions import Code, Node, Place
from jax_to_ir.native.straight_line import batch_axes, factorizations, regions, vectorize
from jax_to_ir.native.straight_line.interpreter import Interpreter
from jax_to_ir.native.straight_line.nodes import Nodes, fewest_checks
from jax_to_ir.native.straight_line.regions import Region
from jax_to_ir.native.straight_line.scalars import Array, Scalar, UnsuitableError
from jax_to_ir.signature.dtypes import bits_of

_MOST_SCALARS = 250_000
# An array and its batch axis, or None if the whole batch shares it.
Batched = tuple[Operation, int | None]


@dataclasses.dataclass(frozen=True)
class Slot:
    """Where an array is in the code's buffer. If it is batched, each element has a vector."""

    array: Operation
    axis: int | None
    offset: int

    @property
    def count(self) -> int:
        return self.array.size // (1 if self.axis is None else self.array.shape[self.axis])

    @property
    def width(self) -> int:
        return bits_of(self.array.dtype) // 8


class RegionCode:
    """Making one raises UnsuitableError if straight-line code cannot do the region."""

    def __init__(
        self, graph: Graph, region: Region, stored: Set[Operation], vector_bytes: int
    ) -> None:
        """`stored` are the results of all regions, and `vector_bytes` the widest vectors'."""
        self._stored = stored
        self._graph, self._region, self._interpreter = graph, region, Interpreter()
        self._scalars = self._interpreter.memory.scalars
        self.lanes = vector_bytes // (8 if any(o.dtype == "f64" for o in region.axes) else 4)
        self.operands: list[Slot] = []
        self.tile_bytes = 0
        self._values: dict[Batched, Array] = {}
        self._factors: dict[Operation, list[Array]] = {}
        self._shared_loads: set[int] = set()
        for member in region.axes.items():
            self._values[member] = self._computed(*member)
            if len(self._scalars.all) > _MOST_SCALARS:
                raise UnsuitableError
        self.results = [self._slot(each, region.axes[each]) for each in region.results]

    def cheapest(self, lanes: Sequence[int], may_skip_zeros: bool) -> tuple[list[Code], float]:
        """The code for each of those numbers of lanes, and the cost of the first for one vector."""
        outputs = [
            vectorize.Output(0, self._values[s.array, s.axis].ravel(), self._offsets(s), None, True)
            for s in self.results
        ]
        program = vectorize.Program(self._scalars, outputs, 0)
        (code, cost), skips_zeros = self._lowered(program, lanes[0], False), False
        if may_skip_zeros and program.has_zero_factors:
            sparse = self._lowered(program, lanes[0], True)
            if skips_zeros := vectorize.is_worth_guards(cost, sparse[1]):
                code, cost = sparse
        return [code, *(self._lowered(program, n, skips_zeros)[0] for n in lanes[1:])], cost

    def _slot(self, array: Operation, axis: int | None) -> Slot:
        if array.dtype not in expressions.OPCODES:
            raise UnsuitableError
        slot = Slot(array, axis, self.tile_bytes)
        self.tile_bytes += aligned(slot.count * slot.width * (1 if axis is None else self.lanes))
        return slot

    def _offsets(self, slot: Slot) -> Array:
        step = slot.width * (1 if slot.axis is None else self.lanes)
        return slot.offset + step * np.arange(slot.count)

    def _value(self, array: Operation, axis: int | None) -> Array:
        if (array, axis) not in self._values:
            found = self._seen_through(array, axis)
            self._values[array, axis] = self._loaded(array, axis) if found is None else found
        return self._values[array, axis]

    def _seen_through(self, array: Operation, axis: int | None) -> Array | None:
        if not regions.is_view(self._graph, array) or array in self._stored:
            return None
        if axis is not None:
            is_known = regions.operand_axes(self._graph, array, axis) is not None
            return self._computed(array, axis) if is_known else None
        try:
            return self._constant(array) if array in self._graph.constants else None
        except UnsuitableError:
            return None

    def _constant(self, array: Operation) -> Array:
        """Its zeros, such as those of a Jacobian's tangents, then cost nothing."""
        known = {each for each, axis in self._values if axis is None}
        for each in in_order([self._graph.passed_in.get(array, array)], known):
            if each.size > regions.MOST_ELEMENTS or each.dtype not in expressions.OPCODES:
                raise UnsuitableError
            if each.value is not None:
                value = self._scalars.constants(each.value, each.dtype)
            else:
                value = self._interpreter.array(
                    each, [self._values[o, None] for o in each.operands]
                )
            self._values[each, None] = value
        return self._values[self._graph.passed_in.get(array, array), None]

    def _loaded(self, array: Operation, axis: int | None) -> Array:
        self.operands.append(slot := self._slot(array, axis))
        loads = [
            self._scalars.add(Scalar("load", array.dtype, (), Place(0, offset)))
            for offset in self._offsets(slot).tolist()
        ]
        self._shared_loads.update(loads if axis is None else ())
        return np.reshape(loads, [1 if i == axis else n for i, n in enumerate(array.shape)])

    def _computed(self, operation: Operation, axis: int) -> Array:
        if operation.opcode == "get-tuple-element":
            if operation.operands[0] not in self._factors:
                raise UnsuitableError
            return self._factors[operation.operands[0]][operation.tuple_index]
        axes = batch_axes.of_operands(operation, axis) or []
        arrays = [self._value(*each) for each in zip(operation.operands, axes, strict=True)]
        if routine := batch_axes.routine_of(operation):
            config = operation.attributes.get("backend_config", b"").decode()
            letters = {name: chr(int(n)) for name, n in re.findall(r"(\w+) = (\d+) : ui8", config)}
            dtype = operation.operands[0].dtype
            results = factorizations.results_of(self._scalars, routine, letters, dtype, arrays)
            self._factors[operation] = results
            return results[0]
        one = batch_axes.for_one(operation, axis)
        shrunk = (o.but(shape=array.shape) for o, array in zip(one.operands, arrays, strict=True))
        return self._interpreter.array(one.but(operands=tuple(shrunk)), arrays)

    def _lowered(
        self, program: vectorize.Program, lanes: int, skips_zeros: bool
    ) -> tuple[Code, float]:
        nodes, vectors = Nodes(skips_zeros), dict[int, Node]()
        for number in sorted(program.live):
            opcode, dtype, operands, detail = program.scalars[number]
            if opcode == "constant":
                vector = nodes.make(opcode, dtype, (), detail * lanes, lanes)
            elif number in self._shared_loads:
                vector = nodes.gather([(nodes.make(opcode, dtype, (), detail, 1), 0)] * lanes)
            elif opcode == "load":
                vector = nodes.make(opcode, dtype, (), detail, lanes)
            else:
                arguments = tuple(vectors[each] for each in operands)
                vector = nodes.apply(opcode, dtype, arguments, detail, program.is_inexact([number]))
            vectors[number] = vector
        stores = [
            Node("store", vectors[number].dtype, (vectors[number],), Place(0, offset), lanes)
            for output in program.outputs
            for number, offset in zip(output.values.tolist(), output.offsets.tolist(), strict=True)
        ]
        values = [store.operands[0] for store in stores]
        guards = fewest_checks(list(nodes.guards), values) if nodes.guards else []
        code = Code(tuple(stores), tuple(guards), ())
        return code, vectorize.cost_of(code)


def sizes_around(slot: Slot) -> Sequence[int]:
    """The elements before its batch axis, and those after."""
    shape, axis = slot.array.shape, slot.axis
    return (
        (1, slot.count) if axis is None else (math.prod(shape[:axis]), math.prod(shape[axis + 1 :]))
    )
