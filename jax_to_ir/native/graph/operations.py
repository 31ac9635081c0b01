"""The HLO operations behind the steps, which passes match patterns in."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_COMMUTATIVE = ("add", "and", "maximum", "minimum", "multiply", "or", "xor")


@dataclasses.dataclass(frozen=True)
class DotAxes:
    lhs_batch: tuple[int, ...] = ()
    lhs_contracting: tuple[int, ...] = ()
    rhs_batch: tuple[int, ...] = ()
    rhs_contracting: tuple[int, ...] = ()


@dataclasses.dataclass(frozen=True)
class ConvolutionAxes:
    # Batch, spatial..., channels.
    image: tuple[int, ...] = ()
    output: tuple[int, ...] = ()
    # Spatial..., input channels, output channels.
    kernel: tuple[int, ...] = ()
    feature_groups: int = 1
    batch_groups: int = 1


@dataclasses.dataclass(frozen=True)
class WindowAxis:
    size: int = 1
    stride: int = 1
    padding: int = 0  # Before the input.
    input_dilation: int = 1
    dilation: int = 1
    is_reversed: bool = False


@dataclasses.dataclass(frozen=True, eq=False)
class Operation:
    name: str
    opcode: str
    dtype: str = "tuple"
    shape: tuple[int, ...] = ()
    major_to_minor: tuple[int, ...] = ()
    operands: tuple["Operation", ...] = dataclasses.field(default=(), repr=False)
    # How often it is an operand.
    uses: int = 0
    # A fusion's body, a reduction's function, and the like. Each ends with its root.
    computations: tuple[tuple["Operation", ...], ...] = dataclasses.field(default=(), repr=False)
    # Equal for operations that give equal results from equal operands. It is empty if unknown.
    fingerprint: str = ""

    # Each of these belongs to a few opcodes.
    parameter: int | None = None
    # The value of a small constant.
    literal: np.ndarray[Any, Any] | None = None
    dimensions: tuple[int, ...] = ()
    dot: DotAxes = DotAxes()
    convolution: ConvolutionAxes = ConvolutionAxes()
    window: tuple[WindowAxis, ...] = ()
    # The rest of its HloInstructionProto, which leaves out each field that is zero.
    attributes: Mapping[str, Any] = dataclasses.field(default_factory=dict, repr=False)

    @property
    def is_row_major_f32(self) -> bool:
        return self.dtype == "f32" and list(self.major_to_minor) == sorted(self.major_to_minor)

    @property
    def compares_totally(self) -> bool:
        """Whether it orders floats by their bits, as a sort does."""
        order = self.attributes.get("comparison_type"), self.attributes.get("comparison_order")
        return (
            self.opcode == "compare"
            and self.operands[0].dtype[0] in "bf"
            and bool({"TOTALORDER", "TOTAL"} & {*order})
        )

    @property
    def reducer(self) -> str | None:
        """The opcode of the function that it calls, if that only combines its two parameters."""
        function = self.computations[0]
        is_plain = len(function) == 3 and {o.parameter for o in function[-1].operands} == {0, 1}
        return function[-1].opcode if is_plain and function[-1].opcode in _COMMUTATIVE else None

    def walk(self) -> Iterator["Operation"]:
        """Itself, and all that is inside it."""
        yield self
        for computation in self.computations:
            for operation in computation:
                yield from operation.walk()

    def wrapped(self, opcode: str) -> "Operation | None":
        """The operation, if this is a fusion that only applies it to two operands in order."""
        body = self.computations[0] if self.opcode == "fusion" else ()
        if len(body) != 3 or body[-1].opcode != opcode:
            return None
        return body[-1] if [o.parameter for o in body[-1].operands] == [0, 1] else None
