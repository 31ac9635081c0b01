"""Chooses which scalars share a vector, and makes the code.

A *pack* is a tuple of scalars with the same operation. The search starts from the rows of arrays,
and goes on to the packs of their operands. For a Jacobian, that finds the axis of the tangents."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Sequence, Set

import numpy as np

from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Code, Node, Place
from jax_to_ir.native.straight_line.nodes import Lane, Nodes, fewest_checks
from jax_to_ir.native.straight_line.scalars import Array, Scalar, Scalars
from jax_to_ir.signature.dtypes import bits_of

Pack = tuple[int, ...]

# Skipping zeros needs guards and a fallback, and loses signs of zeros, so it has to save this much.
_LEAST_SAVED_SHARE, _LEAST_SAVED = 0.1, 32
# Roughly in instructions. Any other node takes one.
_COSTS = {
    "constant": 0,
    "divide": 4,
    "rsqrt": 8,
    "sqrt": 5,
    **dict.fromkeys(expressions.POLYNOMIAL_OPCODES, 24),
}
_LIBM_COST, VECTOR_FUNCTION_COST = 50, 40
# Without this limit, exchanging rows by selects makes a pack of every choice of rows.
_MOST_PACKS_OF_A_SCALAR = 4


@dataclasses.dataclass(frozen=True)
class Output:
    """Scalars to store. The last axis of the arrays is the one that is most nearly contiguous."""

    buffer: int
    values: Array
    offsets: Array
    start: int | None
    is_early: bool


def cheapest_code(
    scalars: Scalars,
    outputs: Sequence[Output],
    matrices: Sequence[Array],
    vector_bytes: int,
    may_skip_zeros: bool,
) -> tuple[Code, float]:
    """With its cost."""
    program = Program(scalars, outputs, vector_bytes)
    results = [output.values for output in outputs]
    transposed = [np.moveaxis(each, -2, -1) if each.ndim > 1 else each for each in results]
    all_seeds = [[], results, transposed, [*results, *reversed(matrices)]]

    def cheapest(skips_zeros: bool, among: Iterable[Sequence[Array]]) -> tuple[Code, float]:
        choices = dict.fromkeys(tuple(program.packs_from(seeds)) for seeds in among)
        codes = (_Lowering(program, packs, skips_zeros).code() for packs in choices)
        return min(((code, cost_of(code)) for code in codes), key=lambda pair: pair[1])

    exact = cheapest(False, all_seeds)
    if not may_skip_zeros or not program.has_zero_factors:
        return exact
    # A lane is wasted on a column that turns out to be constant.
    constants = _Lowering(program, [], skips_zeros=True).constant_results()
    pruned = (
        [_without_columns_of(constants, each) for each in seeds] for seeds in (results, transposed)
    )
    sparse = cheapest(True, [*all_seeds, *pruned])
    return sparse if is_worth_guards(exact[1], sparse[1]) else exact


def is_worth_guards(exact_cost: float, sparse_cost: float) -> bool:
    return exact_cost - sparse_cost >= max(_LEAST_SAVED, _LEAST_SAVED_SHARE * exact_cost)


def _without_columns_of(constants: Set[int], array: Array) -> Array:
    if array.ndim < 2:
        return array
    return array[..., ~np.isin(array, list(constants)).reshape(-1, array.shape[-1]).all(axis=0)]


def cost_of(code: Code) -> float:
    nodes = expressions.in_order([*code.early_stores, *code.guards, *code.late_stores])
    return len(code.guards) + sum(map(_cost_of_node, nodes))


def cost_of_opcode(opcode: str, dtype: str) -> float:
    """For one lane if it calls libm, and otherwise for a vector."""
    return _LIBM_COST if calls_libm(opcode, dtype) else _COSTS.get(opcode, 1)


def calls_libm(opcode: str, dtype: str) -> bool:
    return opcode in expressions.LIBM_OPCODES or (
        dtype == "f64" and opcode in expressions.POLYNOMIAL_OPCODES
    )


def _cost_of_node(node: Node) -> float:
    if node.opcode == "gather":
        if len(node.operands) == 1:
            return 0.5 if node.operands[0].opcode == "load" else 1
        return sum(
            1 if each.lanes == 1 else 2 for each in node.operands if each.opcode != "constant"
        )
    if node.opcode in ("load", "store"):  # One for each power of two in it.
        return node.lanes.bit_count() * 1.5 - 0.5
    if node.opcode in expressions.WIDE_OPCODES and node.dtype == "f32" and node.lanes > 1:
        return VECTOR_FUNCTION_COST
    return cost_of_opcode(node.opcode, node.dtype) * (
        node.lanes if calls_libm(node.opcode, node.dtype) else 1
    )


class Program:
    def __init__(self, scalars: Scalars, outputs: Sequence[Output], vector_bytes: int) -> None:
        self.scalars, self.outputs, self._vector_bytes = scalars.all, outputs, vector_bytes
        self.live = {number for output in outputs for number in output.values.ravel().tolist()}
        self.live.update(output.start for output in outputs if output.start is not None)
        for number in range(max(self.live, default=-1), -1, -1):
            if number in self.live:
                self.live.update(self.scalars[number].operands)

        # The floats that a constant zero has gone into.
        zeros = {n for n, value in scalars.values.items() if value.dtype.kind == "f" and value == 0}
        self.after_zeros, self.has_zero_factors = set(zeros), False
        for number in sorted(self.live):
            scalar = self.scalars[number]
            if scalar.dtype[0] == "f" and not self.after_zeros.isdisjoint(scalar.operands):
                self.after_zeros.add(number)
                self.has_zero_factors |= scalar.opcode == "multiply" and not zeros.isdisjoint(
                    scalar.operands
                )

    def is_inexact(self, numbers: Iterable[int]) -> bool:
        """Whether any of those may get a zero of the wrong sign, where that sign matters."""
        # Only the sign of a divisor matters, and otherwise that of the first operand.
        scalars = (self.scalars[number] for number in numbers)
        return any(each.operands[each.opcode == "divide"] in self.after_zeros for each in scalars)

    def rows_of(self, array: Array) -> Iterator[slice]:
        """Cuts a flattened array into parts of its rows that fit a vector."""
        if not array.size:
            return
        row = next((size for size in reversed(array.shape) if size > 1), 1)
        lanes = max(
            self._vector_bytes * 8 // max(bits_of(self.scalars[array.flat[0]].dtype), 32), 1
        )
        for start in range(0, array.size, row):
            for first in range(start, start + row, lanes):
                yield slice(first, min(first + lanes, start + row))

    def packs_from(self, seeds: Iterable[Array]) -> list[Pack]:
        """In the order in which they can be computed."""
        packs: set[Pack] = set()
        packed = collections.Counter[int]()
        for seed in seeds:
            numbers = seed.ravel().tolist()
            rows = [tuple(numbers[part]) for part in self.rows_of(seed)]
            pending = [r for r in rows if self.live.issuperset(r) and packed.keys().isdisjoint(r)]
            while pending:
                pack = pending.pop()
                if pack in packs or not self._is_uniform(pack):
                    continue
                # Shuffling them out of other packs is cheaper than computing them again.
                enough = 1 if len(set(pack)) == len(pack) else _MOST_PACKS_OF_A_SCALAR
                if all(packed[number] >= enough for number in pack):
                    continue
                packs.add(pack)
                packed.update(set(pack))
                pending += zip(*(self.scalars[number].operands for number in pack), strict=True)
        return sorted(packs, key=lambda pack: (max(pack), pack))

    def _is_uniform(self, pack: Pack) -> bool:
        first = self.scalars[pack[0]]
        if (
            len(set(pack)) == 1
            or first.opcode in ("constant", "load")
            or calls_libm(first.opcode, first.dtype)
        ):
            return False
        return all(self._kind(self.scalars[number]) == self._kind(first) for number in pack[1:])

    def _kind(self, scalar: Scalar) -> tuple[object, ...]:
        operand_type = self.scalars[scalar.operands[-1]].dtype if scalar.operands else None
        return scalar.opcode, scalar.dtype, scalar.detail, operand_type


class _Lowering:
    def __init__(self, program: Program, packs: Sequence[Pack], skips_zeros: bool) -> None:
        self._program, self._scalars, self._nodes = program, program.scalars, Nodes(skips_zeros)
        self._vectors: dict[Pack, Node] = {}
        # Where each scalar that has been computed is.
        self._homes: dict[int, Lane] = {}
        for pack in packs:
            each = zip(*(self._scalars[number].operands for number in pack), strict=True)
            vector = self._vectors[pack] = self._applied(pack, tuple(map(self._vector, each)))
            for lane, number in enumerate(pack):
                self._homes.setdefault(number, (vector, lane))

    def constant_results(self) -> set[int]:
        results = (n for output in self._program.outputs for n in output.values.ravel().tolist())
        return {number for number in results if self._home(number)[0].opcode == "constant"}

    def code(self) -> Code:
        stores: dict[bool, list[Node]] = {True: [], False: []}
        for output in self._program.outputs:
            start = () if output.start is None else (self._vector((output.start,)),)
            numbers, offsets = output.values.ravel().tolist(), output.offsets.ravel().tolist()
            for part in self._program.rows_of(output.values):
                for pack, offset in self._stored_together(tuple(numbers[part]), offsets[part]):
                    value = self._vector(pack)
                    place = Place(output.buffer, offset)
                    stores[output.is_early].append(
                        Node("store", value.dtype, (value, *start), place, value.lanes)
                    )
        values = [store.operands[0] for store in (*stores[True], *stores[False])]
        guards = fewest_checks(list(self._nodes.guards), values) if self._nodes.guards else []
        return Code(tuple(stores[True]), tuple(guards), tuple(stores[False]))

    def _stored_together(self, pack: Pack, offsets: list[int]) -> list[tuple[Pack, int]]:
        scalars = [self._scalars[number] for number in pack]
        is_vector = pack in self._vectors or all(each.opcode == "constant" for each in scalars)
        # Whatever reads them next may load a vector, which would stall on separate stores.
        is_vector |= any(
            number in self._homes and self._homes[number][0].lanes > 1 for number in pack
        )
        if (is_vector or self._is_one_load(scalars)) and _are_neighbours(offsets, scalars[0].dtype):
            return [(pack, offsets[0])]
        return [((number,), offset) for number, offset in zip(pack, offsets, strict=True)]

    def _vector(self, pack: Pack) -> Node:
        if pack in self._vectors:
            return self._vectors[pack]
        scalars = [self._scalars[number] for number in pack]
        if len(pack) > 1 and self._is_one_load(scalars):
            first = scalars[0]
            start = tuple(self._vector((number,)) for number in first.operands)
            return self._nodes.make("load", first.dtype, start, first.detail, len(pack))
        return self._nodes.gather([self._home(number) for number in pack])

    def _is_one_load(self, scalars: Sequence[Scalar]) -> bool:
        first = scalars[0]
        return all(
            each.opcode == "load"
            and (each.operands, each.detail.buffer) == (first.operands, first.detail.buffer)
            for each in scalars
        ) and _are_neighbours([each.detail.offset for each in scalars], first.dtype)

    def _home(self, wanted: int) -> Lane:
        homes, pending = self._homes, [wanted]
        while pending:
            number = pending[-1]
            operands = self._scalars[number].operands
            if number in homes:
                pending.pop()
            elif missing := [operand for operand in operands if operand not in homes]:
                pending += missing
            else:
                nodes = tuple(
                    node if node.lanes == 1 else self._nodes.gather([(node, lane)])
                    for node, lane in map(homes.__getitem__, operands)
                )
                homes[number] = self._applied((number,), nodes), 0
        return homes[wanted]

    def _applied(self, pack: Pack, operands: tuple[Node, ...]) -> Node:
        opcode, dtype, _, detail = self._scalars[pack[0]]
        if opcode in ("constant", "load"):
            return self._nodes.make(opcode, dtype, operands, detail, 1)
        return self._nodes.apply(opcode, dtype, operands, detail, self._program.is_inexact(pack))


def _are_neighbours(offsets: Sequence[int], dtype: str) -> bool:
    width = bits_of(dtype) // 8
    return all(offset == offsets[0] + i * width for i, offset in enumerate(offsets))
