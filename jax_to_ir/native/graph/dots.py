"""The two operands of a dot, by the roles of their axes."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.native.graph import views
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digits


@dataclasses.dataclass(frozen=True)
class Side:
    array: Operation
    batch: tuple[int, ...]
    summed: tuple[int, ...]

    @property
    def free(self) -> tuple[int, ...]:
        return tuple(a for a in range(len(self.array.shape)) if a not in self.batch + self.summed)

    @property
    def width(self) -> int:
        return self.size_of(self.free)

    def size_of(self, axes: Sequence[int]) -> int:
        return math.prod(self.array.shape[axis] for axis in axes)

    def grouped(self, digits: Digits) -> list[Digits]:
        """The digits of its batch, free and summed axes."""
        axes = views.by_axis(digits, self.array.shape)
        groups = (self.batch, self.free, self.summed)
        return [views.merged(*(axes[axis] for axis in group)) for group in groups]

    def to_right_side(self, digits: Digits) -> Digits:
        return views.transposed(digits, self.array.shape, [*self.batch, *self.summed, *self.free])


def result_shape(left: Side, right: Side) -> list[int]:
    of_left = [left.array.shape[axis] for axis in left.batch + left.free]
    return of_left + [right.array.shape[axis] for axis in right.free]


def sides_of(dot: Operation) -> list[Side]:
    axes = dot.dot
    return [
        Side(dot.operands[0], axes.lhs_batch, axes.lhs_contracting),
        Side(dot.operands[1], axes.rhs_batch, axes.rhs_contracting),
    ]
