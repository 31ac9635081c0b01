"""Conditions on open sizes, such as n >= 3."""

import ast
import bisect
import dataclasses
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError

MAX_CHARACTERS = 200
MAX_CONSTRAINTS = 200
# How many values the search for sizes that meet them tries.
_MOST_TRIALS = 200_000
_UNBOUNDED = 2**31

Functions = Mapping[str, Callable[[Any, Any], Any]]

_COMPARISONS = {
    ast.GtE: operator.ge,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.Lt: operator.lt,
    ast.Eq: operator.eq,
}
_OPERATORS: Mapping[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
# By the names that JAX gives them.
FUNCTIONS: Functions = {"floordiv": operator.floordiv, "max": max, "min": min, "mod": operator.mod}


@dataclasses.dataclass(frozen=True)
class Constraint:
    text: str
    left: ast.expr
    compare: Callable[[Any, Any], Any]
    right: ast.expr
    symbols: frozenset[str]
    numbers: frozenset[int]

    def sides(self, sizes: Mapping[str, Any], functions: Functions = FUNCTIONS) -> tuple[Any, Any]:
        """`sizes` can be JAX's symbolic ones."""
        return value_of(self.left, sizes, functions), value_of(self.right, sizes, functions)

    def holds(self, sizes: Mapping[str, int]) -> bool:
        try:
            return bool(self.compare(*self.sides(sizes)))
        except ZeroDivisionError:
            return False


def value_of(node: ast.expr, sizes: Mapping[str, Any], functions: Functions) -> Any:
    """Of a side of a constraint, or of a size as JAX writes it."""

    def value(inner: ast.expr) -> Any:
        return value_of(inner, sizes, functions)

    match node:
        case ast.BinOp(op=ast.Pow()):
            return math.prod([value(node.left)] * value(node.right))
        case ast.BinOp():
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        case ast.UnaryOp(op=ast.USub()):
            return -value(node.operand)
        case ast.Call(func=ast.Name(id=name)):
            return functions[name](*map(value, node.args))
        case ast.Name():
            return sizes[node.id]
    return ast.literal_eval(node)


def parse_all(texts: Any) -> list[Constraint]:
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise UserError(f'`constraints` must be a list such as ["n >= 3"], not {texts!r:.200}')
    if len(texts) > MAX_CONSTRAINTS:
        raise UserError(f"`constraints` has over {MAX_CONSTRAINTS} entries")
    return [parse(text) for text in texts]


def parse(text: str) -> Constraint:
    def invalid(problem: str) -> UserError:
        return UserError(f"Invalid constraint {text[:MAX_CHARACTERS]!r}: {problem}.")

    if len(text) > MAX_CHARACTERS:
        raise invalid(f"it has over {MAX_CHARACTERS} characters")
    plain = " ".join(text.split())
    try:
        tree = ast.parse(plain, mode="eval").body
    except (SyntaxError, ValueError):
        tree = None
    is_plain = plain.isascii() and "#" not in plain
    if not is_plain or not isinstance(tree, ast.Compare) or type(tree.ops[0]) not in _COMPARISONS:
        raise invalid("write two expressions with >=, <=, >, < or == between them, as in n >= 3")
    if len(tree.ops) > 1:
        raise invalid("it has several comparisons. Make a constraint of each")
    symbols, numbers, pending = set(), set(), [tree.left, *tree.comparators]
    while pending:
        match node := pending.pop():
            case ast.Name():
                symbols.add(node.id)
            case ast.Constant(value=int(number)) if not isinstance(number, bool) and number < 2**31:
                numbers.add(number)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                pending += [node.left, node.right]
            case ast.Call(func=ast.Name(id=name), args=[_, _], keywords=[]) if name in FUNCTIONS:
                pending += node.args
            case _:
                raise invalid(
                    f"it cannot have {ast.unparse(node)}. Use the names of sizes, whole numbers "
                    "below 2**31, + - * // %, max(a, b) and min(a, b)"
                )
    compare, (right,) = _COMPARISONS[type(tree.ops[0])], tree.comparators
    # The loader reads this text, and knows fewer spellings than Python, which has 1_000 and 0x10.
    usual = ast.unparse(tree)
    quoted = plain if plain.replace(" ", "") == usual.replace(" ", "") else usual
    return Constraint(quoted, tree.left, compare, right, frozenset(symbols), frozenset(numbers))


def example_sizes(
    constraints: Sequence[Constraint], preferred: Mapping[str, int], fixed: Mapping[str, int]
) -> dict[str, int]:
    """A size for each name in `preferred`, such that with the `fixed` ones all constraints hold."""
    sizes = {**preferred, **fixed}
    free = sorted({name for each in constraints for name in each.symbols} - fixed.keys())
    numbers = sorted({number for each in constraints for number in each.numbers})
    trials = itertools.count()

    def candidates(name: str) -> Iterator[int]:
        usual = preferred[name]
        yield usual
        for number in (*numbers, *sizes.values()):
            yield from (number + usual, number * usual, number, number + 1, number - 1)
        yield from range(1, 65)
        yield from (a * b for a, b in itertools.combinations(numbers, 2))

    def choose(count: int) -> bool:
        """Whether the sizes after the first `count` can be chosen."""
        if not all(
            each.holds(sizes) for each in constraints if each.symbols.isdisjoint(free[count:])
        ):
            return False
        if count == len(free):
            return True
        for size in dict.fromkeys(candidates(free[count])):
            sizes[free[count]] = size
            if size > 0 and next(trials) < _MOST_TRIALS and choose(count + 1):
                return True
        return False

    if not choose(0):
        given = f" with the sizes {dict(fixed)}" if fixed else ""
        raise UserError(
            f"no sizes were found that meet {', '.join(each.text for each in constraints)}{given}. "
            "Check that these can all hold, with every open size at least 1"
        )
    return sizes


def extreme_sizes(
    constraints: Sequence[Constraint], example: Mapping[str, int], free: Sequence[str]
) -> list[dict[str, int]]:
    """The least sizes, awkward ones and the greatest, if a constraint bounds one of the `free`.

    The `example` meets the constraints. A dimension without a bound grows no further than that."""
    inequalities = [each for each in constraints if each.compare is not operator.eq]

    def moved(start: Mapping[str, int], goals: Mapping[str, int]) -> dict[str, int]:
        sizes = dict(start)
        for name in [*goals] * 2:  # One may have held another back.
            step = 1 if goals[name] > sizes[name] else -1
            way = range(sizes[name], goals[name] + step, step)

            def breaks(
                size: int, among: Sequence[Constraint] = inequalities, name: str = name
            ) -> bool:
                return not all(each.holds({**sizes, name: size}) for each in among)

            allowed = way[: bisect.bisect(way, False, key=breaks)]
            if allowed[-1] < _UNBOUNDED:
                nearest = (
                    size for size in allowed[::-1][:_MOST_TRIALS] if not breaks(size, constraints)
                )
                sizes[name] = next(nearest, sizes[name])
        return sizes

    least = moved(example, dict.fromkeys(free, 1))
    greatest = moved(example, dict.fromkeys(free, _UNBOUNDED))
    awkward = (
        moved(
            example,
            {name: greatest[name] * (1 + (i + turn) % 2) // 3 | 1 for i, name in enumerate(free)},
        )
        for turn in (0, 1)
    )
    return [least, *awkward, greatest] if greatest != example else []
