"""A size that depends on symbolic dimensions: a polynomial, with a few functions as its factors.

It stands wherever a shape has an int, and its arithmetic gives an int whenever it can. `==` says
that two are the same for all values of the dimensions. `<` and its like raise UndecidedError unless
one answer holds for all, so a choice that only affects speed compares `most(size)`."""

import collections
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:  # So that code for fixed shapes need not name both types.
    _Integer = int
else:
    _Integer = object


class UndecidedError(Exception):
    """The answer depends on the values of symbolic dimensions."""


class Scope(Protocol):
    """What knows the values that the dimensions can have."""

    def bounds(self, size: "Size") -> tuple[int, int]: ...


@dataclasses.dataclass(frozen=True)
class Factor:
    """A dimension, or else the function `name` of two sizes: floordiv, max or min."""

    name: str
    scope: Scope
    operands: tuple[int, ...] = ()
    # Of a dimension: its place in the method's struct of sizes.
    index: int = 0

    @functools.cached_property
    def text(self) -> str:
        return f"{self.name}({', '.join(map(str, self.operands))})" if self.operands else self.name


Monomial = tuple[Factor, ...]
Terms = Mapping[Monomial, int]


class Size(_Integer):
    def __init__(self, terms: Terms) -> None:
        self.terms = dict(sorted(terms.items(), key=lambda term: _order(term[0])))
        self.scope = next(iter(self.terms))[0].scope
        self._text = " + ".join(map(_spelled, self.terms.items())).replace("+ -", "- ")

    def factors(self) -> Iterator[Factor]:
        """With those inside the functions."""
        for factor in (each for monomial in self.terms for each in monomial):
            yield factor
            for operand in factor.operands:
                yield from operand.factors() if isinstance(operand, Size) else ()

    def __repr__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __deepcopy__(self, _: object) -> "Size":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and (self._text, self.scope) == (other._text, other.scope)

    def __add__(self, other: int) -> int:
        total = collections.Counter(self.terms)
        total.update(terms_of(other))
        return _of_terms(total)

    def __mul__(self, other: int) -> int:
        product = collections.Counter[Monomial]()
        for first, a in self.terms.items():
            for second, b in terms_of(other).items():
                product[tuple(sorted(first + second, key=lambda factor: factor.text))] += a * b
        return _of_terms(product)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> int:
        return self * -1

    def __sub__(self, other: int) -> int:
        return self + -other

    def __rsub__(self, other: int) -> int:
        return -self + other

    def __floordiv__(self, other: int) -> int:
        return _floor_divided(self, other)

    def __rfloordiv__(self, other: int) -> int:
        return _floor_divided(other, self)

    def __mod__(self, other: int) -> int:
        return self - self // other * other

    def __rmod__(self, other: int) -> int:
        return other - other // self * self

    def __ge__(self, other: int) -> bool:
        lowest, highest = bounds(self - other)
        if lowest < 0 <= highest:
            raise UndecidedError(f"{self} >= {other}")
        return lowest >= 0

    def __gt__(self, other: int) -> bool:
        return self >= other + 1

    def __le__(self, other: int) -> bool:
        return not self > other

    def __lt__(self, other: int) -> bool:
        return not self >= other


def is_symbolic(*sizes: object) -> bool:
    return any(isinstance(size, Size) for size in sizes)


def of_factor(factor: Factor) -> int:
    size = Size({(factor,): 1})
    lowest, highest = bounds(size)
    return lowest if lowest == highest else size


def terms_of(size: int) -> Terms:
    return size.terms if isinstance(size, Size) else {(): int(size)} if size else {}


def bounds(size: int) -> tuple[int, int]:
    """It is never outside these, though it may not reach them."""
    return size.scope.bounds(size) if isinstance(size, Size) else (size, size)


def least(size: int) -> int:
    return bounds(size)[0]


def most(size: int) -> int:
    return bounds(size)[1]


def maximum(a: int, b: int) -> int:
    return _extreme("max", a, b)


def minimum(a: int, b: int) -> int:
    return _extreme("min", a, b)


def exact_quotient(size: int, divisor: int) -> int | None:
    """If it divides as a polynomial does."""
    quotient, rest = _divided(size, divisor)
    return None if rest else quotient


def magnitude(size: int) -> tuple[int, int]:
    """A key by which a size sorts after each of its divisors."""
    monomial, coefficient = next(iter(terms_of(size).items()), ((), 0))
    return len(monomial), abs(coefficient)


def evaluated(size: int, of_factor: Callable[[Factor], Any]) -> Any:
    """In any type that has `+` and `*`."""
    return sum(c * math.prod(map(of_factor, factors)) for factors, c in terms_of(size).items())


def _order(monomial: Monomial) -> tuple[int, list[str]]:
    return -len(monomial), [factor.text for factor in monomial]


def _spelled(term: tuple[Monomial, int]) -> str:
    monomial, coefficient = term
    text = "*".join([str(coefficient), *(factor.text for factor in monomial)])
    return text.replace("1*", "", 1) if abs(coefficient) == 1 else text


def _of_terms(terms: Terms) -> int:
    terms = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
    return Size(terms) if any(terms) else terms.get((), 0)


def _scope_of(*sizes: int) -> Scope:
    return next(size.scope for size in sizes if isinstance(size, Size))


def _extreme(name: str, a: int, b: int) -> int:
    lowest, highest = bounds(a - b)
    if lowest >= 0 or highest <= 0:
        return a if (lowest >= 0) == (name == "max") else b
    return of_factor(Factor(name, _scope_of(a, b), tuple(sorted((a, b), key=str))))


def _divided(size: int, divisor: int) -> tuple[int, int]:
    """Long division, which passes over the terms that it cannot divide."""
    if not divisor or not is_symbolic(size, divisor):
        return (size // divisor, 0) if divisor and not size % divisor else (0, size)
    (leading, by), quotient, rest = next(iter(terms_of(divisor).items())), 0, 0
    while size:
        monomial, coefficient = next(iter(terms_of(size).items()))
        others = collections.Counter(monomial)
        others.subtract(leading)
        if coefficient % by or min(others.values(), default=0) < 0:
            term = _of_terms({monomial: coefficient})
            rest, size = rest + term, size - term
        else:
            term = _of_terms({tuple(others.elements()): coefficient // by})
            quotient, size = quotient + term, size - term * divisor
    return quotient, rest


def _floor_divided(size: int, divisor: int) -> int:
    """One form stands for its many spellings: the factor has the least coefficients."""
    if not is_symbolic(divisor) and divisor <= 0:
        return -size // -divisor if divisor else 0
    quotient, rest = _divided(size, divisor)
    if not rest:
        return quotient
    if not is_symbolic(divisor):
        if not is_symbolic(rest):
            return quotient + rest // divisor
        if next(iter(terms_of(rest).values())) < 0:
            return quotient - (divisor - 1 - rest) // divisor
        terms = dict(terms_of(rest))
        whole, number = divmod(terms.pop((), 0), divisor)
        common = math.gcd(divisor, *terms.values())
        rest = _of_terms({each: c // common for each, c in terms.items()}) + number // common
        quotient, divisor = quotient + whole, divisor // common
    return quotient + of_factor(Factor("floordiv", _scope_of(rest, divisor), (rest, divisor)))
