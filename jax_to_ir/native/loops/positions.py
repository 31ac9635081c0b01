"""Says which element of an array a trip of some loops is at, with as few divisions as can be."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.sizes import UndecidedError
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Access, Affine, Loop, Variable

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Position:
    """It passes through a reshape as it is, until something needs other axes."""

    shape: tuple[int, ...] = ()
    axes: tuple[Affine, ...] = ()

    @functools.cached_property
    def flat(self) -> Affine:
        place = Affine()
        for size, index in zip(self.shape, self.axes, strict=True):
            place = place * size + index
        return place


class _SplitError(Exception):
    """Two loops in place of one would save a division."""


class Space:
    """The loops of one nest."""

    def __init__(self, splits: dict[int, list[int]]) -> None:
        self._splits = splits
        self._digits: dict[Variable, tuple[list[int], int]] = {}

    @staticmethod
    def with_best_loops(make: Callable[["Space"], T]) -> T:
        splits: dict[int, list[int]] = {}
        while True:
            with contextlib.suppress(_SplitError):
                return make(Space(splits))

    def loops(self, name: int, size: int) -> tuple[tuple[Loop, ...], Affine]:
        """For one axis, with its index."""
        digits, loops, index = self._splits.setdefault(name, [size]), [], Affine()
        for number, trips in enumerate(digits):
            self._digits[counter := Variable(trips)] = digits, number
            loops += [Loop(counter, trips)] * (trips != 1)
            index = index * trips + Affine.of([(counter, 1)])
        return tuple(loops), index

    def over(self, shape: Sequence[int]) -> tuple[list[tuple[Loop, ...]], Position]:
        found = [self.loops(*each) for each in enumerate(shape)]
        return [loops for loops, _ in found], Position(tuple(shape), tuple(i for _, i in found))

    def cut_at(self, index: Affine, boundary: int) -> tuple[int, int] | None:
        """An axis and a place along it, on whose two sides `index` is on those of `boundary`."""
        variable, stride = max(index.terms, key=lambda term: abs(term[1]))
        lowest, highest = bounds(index + Affine.of([(variable, -stride)]))
        if stride > 0:
            first = -((lowest - boundary) // stride)
            is_clean = (first - 1) * stride + highest < boundary
        else:
            first = (highest - boundary) // -stride + 1
            is_clean = (first - 1) * stride + lowest >= boundary
        digits, number = self._digits.get(variable, ([], 1))
        if not is_clean or number:
            return None
        name = next(name for name, each in self._splits.items() if each is digits)
        return name, first * math.prod(digits[1:])

    def axes(self, position: Position, shape: Sequence[int]) -> Sequence[Affine]:
        """The index along each axis of an array of that shape."""
        own = [(n, index) for n, index in zip(position.shape, position.axes, strict=True) if n != 1]
        others, before, after = (
            [size for size in shape if size != 1],
            list[Affine](),
            list[Affine](),
        )
        while own and others and own[0][0] == others[0]:
            before.append(own.pop(0)[1])
            others.pop(0)
        while own and others and own[-1][0] == others[-1]:
            after.insert(0, own.pop()[1])
            others.pop()
        rest = Position(tuple(n for n, _ in own), tuple(index for _, index in own)).flat
        while others:
            size = others.pop()
            rest, index = self._divided(rest, size, math.prod(others)) if others else (rest, rest)
            after.insert(0, index)
        found = iter(before + after)
        return [Affine() if size == 1 else next(found) for size in shape]

    def _divided(self, index: Affine, size: int, count: int) -> tuple[Affine, Affine]:
        """The quotient, which is less than `count`, and the remainder."""
        if not size:
            return Affine(), Affine()
        quotients = {variable: sizes.exact_quotient(s, size) for variable, s in index.terms}
        whole = Affine.of(((v, q) for v, q in quotients.items() if q), index.offset // size)
        rest = Affine.of((t for t in index.terms if not quotients[t[0]]), index.offset % size)
        with contextlib.suppress(UndecidedError):
            lowest = rest.offset + sum(s * (v.size - 1) for v, s in rest.terms if _is_negative(s))
            highest = rest.offset + sum(
                s * (v.size - 1) for v, s in rest.terms if not _is_negative(s)
            )
            if lowest >= 0 and highest < size:
                return whole, rest
        for variable, stride in rest.terms:
            inner = sizes.exact_quotient(size, -stride if _is_negative(stride) else stride) or 1
            outer = sizes.exact_quotient(variable.size, inner) or 1
            if 1 not in (inner, outer) and variable in self._digits:
                digits, number = self._digits[variable]
                digits[number : number + 1] = [outer, inner]
                raise _SplitError
        dtype = f"u{index_type(size * count)[1:]}"
        operands = index_node(index, dtype), index_node(Affine((), size), dtype)
        return (
            computed(Node("divide", dtype, operands), count),
            computed(Node("remainder", dtype, operands), size),
        )


def bounds(index: Affine) -> tuple[int, int]:
    """Its least and its greatest value, where all sizes are fixed."""
    reaches = [stride * (variable.size - 1) for variable, stride in index.terms]
    return (
        index.offset + sum(min(each, 0) for each in reaches),
        index.offset + sum(max(each, 0) for each in reaches),
    )


def index_type(size: int) -> str:
    return "s32" if sizes.most(size) < 1 << 31 else "s64"


def index_node(index: Affine, dtype: str) -> Node:
    return Node("index", dtype, index.nodes, Access(index))


def computed(node: Node, size: int) -> Affine:
    """An index that is at least 0 and less than `size`."""
    return Affine.of([(Variable(size, node), 1)])


def _is_negative(stride: int) -> bool:
    if sizes.least(stride) < 0 < sizes.most(stride):
        raise UndecidedError(f"{stride} < 0")
    return sizes.least(stride) < 0
