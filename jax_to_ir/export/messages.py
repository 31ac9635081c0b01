"""Splits a Python format string into text and values, for C++ to put together.

docs/formats.md describes the parts."""

import dataclasses
import re
from typing import Any

# Text, or the description of a value.
Part = str | dict[str, Any]

# What formatting a Placeholder raises, if the format asks for more than C++ can do.
FORMAT_ERRORS = (AttributeError, LookupError, TypeError, ValueError)

_MAX_PRECISION, _MAX_WIDTH = 30, 100
# A noncharacter, which no message has.
_MARK = "\ufdd0"
_FORMAT_SPEC = re.compile(
    r"(?:.?(?P<align>[<>=^]))?[-+ ]?z?#?(?P<zero>0)?(?P<width>[0-9]*)[,_]?"
    r"(?:\.(?P<precision>[0-9]+))?(?P<type>[a-zA-Z%]?)",
    re.DOTALL,
)


@dataclasses.dataclass(frozen=True, repr=False)
class Placeholder:
    """Stands for an array while Python formats a message, and leaves a mark in the text."""

    value: int
    index: int | None = None

    def __getitem__(self, index: Any) -> "Placeholder":
        if self.index is not None or not isinstance(index, int) or index >= 2**31:
            raise IndexError(index)
        return Placeholder(self.value, index)

    def __format__(self, spec: str) -> str:
        return f"{_MARK}{self.value},{'' if self.index is None else self.index},{spec}{_MARK}"

    def __repr__(self) -> str:
        return format(self)


def parts_of(text: str) -> list[Part]:
    """`text` was formatted with Placeholders."""
    return [_value(piece) if i % 2 else piece for i, piece in enumerate(text.split(_MARK)) if piece]


def _value(mark: str) -> Part:
    value, index, text = mark.split(",", 2)
    part: dict[str, Any] = {"value": int(value)} | ({"index": int(index)} if index else {})
    spec = _FORMAT_SPEC.fullmatch(text)
    if not spec:
        raise ValueError(f"invalid format specifier {text!r}")
    notation = spec["type"].lower() or ("g" if spec["precision"] else "")
    if notation in ("e", "f", "g"):
        part |= {
            "notation": notation,
            "precision": min(int(spec["precision"] or 6), _MAX_PRECISION),
        }
    if spec["width"]:
        padding = "<" if spec["align"] == "<" else spec["zero"] or ">"
        part |= {"width": min(int(spec["width"]), _MAX_WIDTH), "padding": padding}
    return part
