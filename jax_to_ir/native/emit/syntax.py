"""The C++ spelling of values and calls."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from jax_to_ir.native.graph.sizes import Factor, Size
from jax_to_ir.native.plan.buffers import Buffer, Region

_ELEMENT_TYPES = {"f32": "float", "f64": "double", "s32": "int32_t"}
# As cc_consumer/native/library.h names them.
_FUNCTIONS = {"floordiv": "FloorDivide", "max": "Larger", "min": "Smaller"}


def expression(value: Any) -> str:
    """A buffer is its address, and a sequence or a dataclass is a list in braces."""
    if value is None:
        return "nullptr"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Buffer):
        return address(value)
    if isinstance(value, Size):
        return _of_size(value)
    if dataclasses.is_dataclass(value):
        return braces(*vars(value).values())
    return braces(*value) if isinstance(value, tuple | list) else str(value)


def _of_size(size: Size) -> str:
    """An int64_t, from the variable `sizes`."""

    def of_factor(factor: Factor) -> str:
        operands = ", ".join(map(expression, factor.operands))
        return f"{_FUNCTIONS[factor.name]}({operands})" if operands else f"sizes[{factor.index}]"

    products = (
        " * ".join(
            [*[str(coefficient)] * (coefficient != 1 or not monomial), *map(of_factor, monomial)]
        )
        for monomial, coefficient in size.terms.items()
    )
    return f"({' + '.join(products)})"


def braces(*items: Any) -> str:
    return "{" + ", ".join(map(expression, items)) + "}"


def call(function: str, *arguments: Any) -> str:
    return f"{function}({', '.join(map(expression, arguments))});"


def address(buffer: Buffer) -> str:
    """A char*. The templates declare a variable for each region."""
    region = buffer.storage
    assert isinstance(region, Region), "buffers have not been assigned"
    start = region.kind if region.index is None else f"{region.kind}{region.index}"
    start = f"{start} + {buffer.offset}" if buffer.offset else start
    if not buffer.index:
        return start
    stride = buffer.size // buffer.count
    return f"{start} + Read<int32_t>({address(buffer.index)}) * int64_t{{{stride}}}"


def pointer(buffer: Buffer, dtype: str | None = None) -> str:
    """To the buffer's elements, or to those of `dtype`."""
    return f"reinterpret_cast<{_ELEMENT_TYPES[dtype or buffer.dtype]}*>({address(buffer)})"


def constant_name(scope: str, name: str) -> str:
    """microkernels::kGemmF32, for gemm_f32."""
    return f"{scope}::k{''.join(word.capitalize() for word in name.split('_'))}"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def block(*lines: str) -> list[str]:
    return ["{", *indented(lines), "}"]
