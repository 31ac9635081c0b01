"""The symbolic dimensions of one exported function, and the values that they can have."""

import ast
import collections
import functools
import itertools
import json
import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.sizes import Factor, Size
from jax_to_ir.native.shared_constants import MAX_DIMENSIONS
from jax_to_ir.signature import constraints
from jax_to_ir.signature.constraints import Constraint
from jax_to_ir.signature.shapes import ArraySpec

# JAX computes sizes in 32 bits.
UNBOUNDED = 2**31 - 1
# Bounds are exact if trying this many values of the dimensions finds them.
_MOST_TRIED = 1 << 21
_ON_SIZES = {**constraints.FUNCTIONS, "max": sizes.maximum, "min": sizes.minimum}
_ON_ARRAYS = {
    "floordiv": np.floor_divide,
    "max": np.maximum,
    "min": np.minimum,
}

Interval = tuple[int, int]


def of(manifest: Mapping[str, Any]) -> "Dimensions":
    """The same object each time, since only sizes from one can be equal."""
    shapes = ([dim for dim in each["shape"] if isinstance(dim, str)] for each in manifest["inputs"])
    described = {key: manifest[key] for key in ("constraints", "dims") if key in manifest}
    return _described_by(json.dumps(described | {"inputs": [{"shape": s} for s in shapes if s]}))


@functools.cache
def _described_by(manifest: str) -> "Dimensions":
    return Dimensions(json.loads(manifest))


class Dimensions:
    def __init__(self, manifest: Mapping[str, Any]) -> None:
        specs = [ArraySpec("", (dim,)) for entry in manifest["inputs"] for dim in entry["shape"]]
        # In order of first appearance.
        self.names = list(dict.fromkeys(name for spec in specs for name in spec.symbols_in_order))
        if len(self.names) > MAX_DIMENSIONS:
            raise UserError(f"a method can have at most {MAX_DIMENSIONS} symbolic dimensions")
        self.ranges = dict.fromkeys(self.names, (1, UNBOUNDED))
        self._bounds: dict[Size, Interval] = {}
        self._linked: list[tuple[int, set[str]]] = []
        factors = (Factor(name, self, index=i) for i, name in enumerate(self.names))
        self.variables: dict[str, int] = {each.name: Size({(each,): 1}) for each in factors}
        fixed = manifest.get("dims", {})
        parsed = constraints.parse_all(manifest.get("constraints", []))
        # Each constraint, and what it keeps from being negative.
        self.conditions = [
            (each.text, margin)
            for each in parsed
            for margin in _margins(each, self.variables | fixed)
        ]
        self._narrow_ranges()
        self._bounds.clear()
        named = ((margin, _names_in(margin)) for _, margin in self.conditions)
        self._linked = [(margin, names) for margin, names in named if len(names) > 1]
        self._sizes = {name: self._simplest(name, parsed, fixed) for name in self.names}

    def size(self, dim: int | str) -> int:
        """From a shape in the manifest."""
        return _parsed(dim, self._sizes)

    def shape(self, dims: Sequence[int | str]) -> tuple[int, ...]:
        return tuple(map(self.size, dims))

    @property
    def unbounded(self) -> list[str]:
        return [name for name in self.names if self.ranges[name][1] == UNBOUNDED]

    def solved(self, dims: Sequence[int | str]) -> Iterator[tuple[int, int, int, int]]:
        """How the axes of the inputs give the dimensions, each from those before it.

        For each: its index, and an axis whose size is a factor times it plus a rest."""
        axes = [_parsed(dim, self.variables) for dim in dims]
        pending = dict(self.variables)
        for _, (axis, size) in itertools.product(self.names, enumerate(axes)):
            for name in _names_in(size) & pending.keys():
                (monomial,) = sizes.terms_of(pending[name])
                factor = sizes.terms_of(size).get(monomial, 0)
                if _names_in(rest := size - factor * pending[name]).isdisjoint(pending):
                    del pending[name]
                    yield self.names.index(name), axis, factor, rest

    def values_in(self, dims: Sequence[int | str], axes: Sequence[int]) -> dict[str, int]:
        """Those for which the `dims` of the inputs are those `axes`."""
        values: dict[str, int] = {}
        for index, axis, factor, rest in self.solved(dims):
            values[self.names[index]] = int(axes[axis] - at(rest, values)) // factor
        return {name: values[name] for name in self.names}

    def check_bounds(self, function: str) -> None:
        if unbounded := self.unbounded:
            lines = ", ".join(f'"{name} <= 1024"' for name in unbounded)
            raise UserError(
                f"a library plans its memory for the largest sizes, but {function} has no "
                f"upper bound for {' or '.join(unbounded)}. Add one to its `constraints`, as in "
                f"constraints = [{lines}]"
            )

    def bounds(self, size: Size) -> Interval:
        if size not in self._bounds:
            with_links = self._tried(size, self._linked) if self._linked else None
            found = with_links or self._tried(size, []) or _interval(size, self.ranges)
            self._bounds[size] = found
        return self._bounds[size]

    def _narrow_ranges(self) -> None:
        """A constraint may bound one dimension by another, so this repeats."""
        for _ in range(len(self.names) + 1):
            for (_, margin), name in itertools.product(self.conditions, self.names):
                if name in _names_in(margin):
                    self.ranges[name] = _possible(margin, name, self.ranges)

    def _simplest(self, name: str, parsed: Sequence[Constraint], fixed: Mapping[str, int]) -> int:
        """With `n % 4 == 0`, n is 4 * (n // 4), which a reshape can then divide."""
        variable, (lowest, highest) = self.variables[name], self.ranges[name]
        step, rest = 1, 0
        for each in (each for each in parsed if each.compare is operator.eq):
            left, right = each.sides(self.variables | dict(fixed), _ON_SIZES)
            for number in (n for n in each.numbers if n > step and not sizes.is_symbolic(right)):
                step, rest = (number, right) if left == variable % number else (step, rest)
        lowest, highest = lowest + (rest - lowest) % step, highest - (highest - rest) % step
        if step > 1 and highest < UNBOUNDED - step:
            self.ranges[name] = lowest, highest
            self._bounds.clear()
        return lowest if lowest == highest else variable // step * step + rest

    def _tried(self, size: Size, linked: Sequence[tuple[int, set[str]]]) -> Interval | None:
        """A size that is linear in a dimension has its extremes at the ends of that one's range."""
        names = _names_in(size)
        linked = [(margin, others) for margin, others in linked if others & names]
        in_full = set(_nonlinear_in(size)).union(*(others for _, others in linked))
        ranges = {name: self.ranges[name] for name in sorted(names | in_full)}
        counts = (high - low + 1 if name in in_full else 2 for name, (low, high) in ranges.items())
        is_exact = max(map(abs, _interval(size, self.ranges))) < 1 << 62
        if math.prod(counts) > _MOST_TRIED or not is_exact:
            return None
        axes = (
            np.arange(a, b + 1) if name in in_full else [a, b] for name, (a, b) in ranges.items()
        )
        grid = dict(zip(ranges, np.meshgrid(*axes, indexing="ij", sparse=True), strict=True))
        holds = functools.reduce(operator.and_, (at(m, grid) >= 0 for m, _ in linked), np.True_)
        values, is_allowed = np.broadcast_arrays(at(size, grid), holds)
        return int(values[is_allowed].min()), int(values[is_allowed].max())


def at(size: int, values: Mapping[str, Any]) -> Any:
    """With those values of the dimensions, which may be arrays."""

    def value(factor: Factor) -> Any:
        if not factor.operands:
            return values[factor.name]
        with np.errstate(divide="ignore"):
            return _ON_ARRAYS[factor.name](*(at(each, values) for each in factor.operands))

    return sizes.evaluated(size, value)


def _parsed(dim: int | str, values: Mapping[str, int]) -> int:
    if isinstance(dim, int):
        return dim
    # A dimension may have the name of a keyword.
    text = re.sub(r"\b[A-Za-z]\w*\b(?!\()", r"_\g<0>", dim).replace("^", "**")
    named = {f"_{name}": size for name, size in values.items()}
    size: int = constraints.value_of(ast.parse(text, mode="eval").body, named, _ON_SIZES)
    return size


def _margins(constraint: Constraint, variables: Mapping[str, int]) -> list[int]:
    left, right = constraint.sides(variables, _ON_SIZES)
    return {
        operator.ge: [left - right],
        operator.gt: [left - right - 1],
        operator.le: [right - left],
        operator.lt: [right - left - 1],
        operator.eq: [left - right, right - left],
    }[constraint.compare]


def _names_in(size: int) -> set[str]:
    factors = size.factors() if isinstance(size, Size) else ()
    return {each.name for each in factors if not each.operands}


def _nonlinear_in(size: Size) -> Iterator[str]:
    for monomial in size.terms:
        for factor, power in collections.Counter(monomial).items():
            if factor.operands or power > 1:
                yield from _names_in(Size({(factor,): 1}))


def _possible(margin: int, name: str, ranges: Mapping[str, Interval]) -> Interval:
    """The part of that dimension's range that is left without the ends where `margin` < 0."""

    def first_possible(start: int, end: int) -> int:
        """Going from `start` to `end`, by bisection."""
        near, far, step = start, end, 1 if end > start else -1
        while near != far:
            middle = near + step * (abs(far - near) // 2)
            part = (min(start, middle), max(start, middle))
            is_possible = _interval(margin, {**ranges, name: part})[1] >= 0
            near, far = (near, middle) if is_possible else (middle + step, far)
        return near

    lowest = first_possible(*ranges[name])
    return lowest, first_possible(ranges[name][1], lowest)


def _interval(size: int, ranges: Mapping[str, Interval]) -> Interval:
    """By interval arithmetic, which overlooks that two terms may cancel."""

    def of_factor(factor: Factor) -> Interval:
        if not factor.operands:
            return ranges[factor.name]
        a, b = (_interval(each, ranges) for each in factor.operands)
        if factor.name == "floordiv" and b[0] <= 0 <= b[1]:
            largest = max(map(abs, a))
            return (0 if min(a[0], b[0]) >= 0 else -largest), largest
        return _hull(constraints.FUNCTIONS[factor.name], a, b)

    total = (0, 0)
    for monomial, coefficient in sizes.terms_of(size).items():
        term = functools.reduce(
            functools.partial(_hull, operator.mul), map(of_factor, monomial), (coefficient,) * 2
        )
        total = _hull(operator.add, total, term)
    return total


def _hull(function: Any, a: Interval, b: Interval) -> Interval:
    corners = list(itertools.starmap(function, itertools.product(a, b)))
    return min(corners), max(corners)
