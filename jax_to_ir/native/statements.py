"""Pieces of the C++ statements that call cc_consumer/native/runtime.h."""

from collections.abc import Iterable
from typing import Any

from jax_to_ir.native.memory import Buffer


class UnsupportedError(Exception):
    """Says what the operation is."""


def braces(*items: Any) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def call(function: str, *arguments: Any) -> str:
    spelled = [str(a).lower() if isinstance(a, bool) else str(a) for a in arguments]
    return f"{function}({', '.join(spelled)});"


def cast(element: str, buffer: Buffer | str) -> str:
    return f"reinterpret_cast<{element}*>({buffer if isinstance(buffer, str) else buffer.address})"


def runtime_type(buffer: Buffer, what: str) -> str:
    if buffer.dtype not in ("S32", "F32", "F64", "C64", "C128"):
        raise UnsupportedError(f"{what} of {buffer.dtype.lower()}")
    return f"Type::k{buffer.dtype}"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def spans(buffer: Buffer, *groups: list[int]) -> list[tuple[int, int]]:
    found = [buffer.span(axes) for axes in groups]
    if None in found:
        raise UnsupportedError("an operand in this layout")
    return list(filter(None, found))
