"""Says where each element of an array comes from, through reshapes, transposes and broadcasts.

Write an element's row-major index in a mixed radix. Its place is then the sum of each digit times a
stride. A reshape changes nothing in that, and the others only move or add digits."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jax_to_ir.native.graph import sizes


class Digit(NamedTuple):
    size: int
    stride: int

    def magnitude(self) -> tuple[int, int]:
        """A key that sorts digits by their strides."""
        return sizes.magnitude(self.stride)


# The most significant comes first.
Digits = tuple[Digit, ...]


class IrregularError(Exception):
    """No digits describe the places of the elements."""


def size_of(digits: Iterable[Digit]) -> int:
    return math.prod(digit.size for digit in digits)


def dense(size: int) -> Digits:
    return merged([Digit(size, 1)])


def merged(*parts: Iterable[Digit]) -> Digits:
    """All of them in turn, in as few digits as can say the same."""
    digits: list[Digit] = []
    for digit in itertools.chain(*parts):
        if digits and digits[-1].stride == digit.size * digit.stride:
            digits[-1] = Digit(digits[-1].size * digit.size, digit.stride)
        elif digit.size != 1:
            digits.append(digit)
    return tuple(digits)


def by_axis(digits: Digits, shape: Sequence[int]) -> list[Digits]:
    """The digits of each axis."""
    rest, axes = list(merged(digits)), []
    for size in reversed(shape):
        axis: list[Digit] = []
        while size not in (0, 1):
            if not rest:  # A symbolic size can have two spellings.
                raise IrregularError
            digit = rest.pop()
            taken = min(size, digit.size, key=sizes.magnitude)
            if size % taken or digit.size % taken:
                raise IrregularError
            if taken != digit.size:
                rest.append(Digit(digit.size // taken, digit.stride * taken))
            axis.insert(0, Digit(taken, digit.stride))
            size //= taken
        axes.append(tuple(axis))
    return axes[::-1]


def stride_of(digits: Digits) -> int:
    """Of an axis whose elements are evenly spaced."""
    if len(digits := merged(digits)) > 1:
        raise IrregularError
    return digits[0].stride if digits else 1


def transposed(digits: Digits, shape: Sequence[int], order: Sequence[int]) -> Digits:
    axes = by_axis(digits, shape)
    return merged(*(axes[axis] for axis in order))


def broadcast(digits: Digits, shape: Sequence[int], kept_axes: Sequence[int]) -> Digits:
    """`shape` is that of the result."""
    kept = dict(zip(kept_axes, by_axis(digits, [shape[axis] for axis in kept_axes]), strict=True))
    return merged(*(kept.get(axis, [Digit(size, 0)]) for axis, size in enumerate(shape)))


def in_order_of(order: Digits, digits: Digits) -> Digits:
    """`digits` for the same array with its elements moved to where `order` puts them."""
    axes = by_axis(digits, [digit.size for digit in order])
    pairs = sorted(
        zip(order, axes, strict=True), key=lambda pair: pair[0].magnitude(), reverse=True
    )
    return merged(*(axis for _, axis in pairs))


def common_axes(views: Sequence[Digits]) -> list[int]:
    """The sizes of the fewest axes along each of which every view has one stride."""
    tails = (size_of(view[i:]) for view in map(merged, views) for i in range(len(view) + 1))
    ends = sorted(dict.fromkeys(tails), key=sizes.magnitude)
    if any(outer % inner for inner, outer in itertools.pairwise(ends)):
        raise IrregularError
    return [outer // inner for inner, outer in itertools.pairwise(ends)][::-1]
