"""Python and JSON literals, as flags and BUILD files spell them."""

import ast
import math
from typing import Any

from jax_to_ir.errors import UserError

MAX_CHARACTERS = 16_000_000
MAX_DEPTH = 100

_NAMES = {
    "true": True,
    "false": False,
    "null": None,
    "inf": math.inf,
    "Infinity": math.inf,
    "nan": math.nan,
    "NaN": math.nan,
}


def parse(text: str, what: str) -> Any:
    """Like ast.literal_eval, plus JSON's names, inf and nan. A repeated dict key is an error."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{what} has over {MAX_CHARACTERS:,} characters; pass a weights file")
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body, 0)
    except (RecursionError, MemoryError):
        problem = f"it is nested more than {MAX_DEPTH} deep"
    except SyntaxError as error:
        problem = f"{error.msg} at character {error.offset}" if error.offset else error.msg
    except (ValueError, OverflowError) as error:
        problem = str(error)
    shown = text if len(text) < 200 else text[:200] + "..."
    raise UserError(f"{what} is not a valid literal: {problem}, in: {shown}")


def _evaluate(node: ast.expr, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    match node:
        case ast.Constant(str() as text):
            # JSON spells a character beyond U+FFFF as two escapes, which Python leaves apart.
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        case ast.Constant(value) if value is not Ellipsis:
            return value
        case ast.Name(name) if name in _NAMES:
            return _NAMES[name]
        case ast.List(items):
            return [_evaluate(item, depth + 1) for item in items]
        case ast.Tuple(items):
            return tuple(_evaluate(item, depth + 1) for item in items)
        case ast.Set(items):
            return {_hashable(item, depth) for item in items}
        case ast.Dict(keys, values) if None not in keys:
            result = {}
            for key_node, value_node in zip(filter(None, keys), values, strict=True):
                key = _hashable(key_node, depth)
                if key in result:
                    raise ValueError(f"the key {key!r} appears twice")
                result[key] = _evaluate(value_node, depth + 1)
            return result
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            number = _number(operand, depth)
            return -number if isinstance(sign, ast.USub) else number
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, ast.Constant(complex() as imaginary)):
            real = _number(left, depth)
            return real - imaginary if isinstance(sign, ast.Sub) else real + imaginary
        case ast.Name(name):
            raise ValueError(f"{name} is a name (text needs its own quotes: \"'{name}'\")")
    raise ValueError(f"`{ast.unparse(node)[:60]}` is an expression (write its value)")


def _number(node: ast.expr, depth: int) -> int | float | complex:
    value = _evaluate(node, depth + 1)
    if not isinstance(value, int | float | complex):
        raise ValueError(f"{value!r} is not a number")
    return value


def _hashable(node: ast.expr, depth: int) -> Any:
    value = _evaluate(node, depth + 1)
    try:
        hash(value)
    except TypeError:
        raise ValueError(f"{value!r} cannot be a key") from None
    return value
