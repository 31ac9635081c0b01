"""The HLO operations behind the steps, which passes match patterns in."""

import dataclasses
from collections.abc import Iterator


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
    is_row_major: bool = True
    operands: tuple["Operation", ...] = dataclasses.field(default=(), repr=False)
    # How often it is an operand.
    uses: int = 0
    # A fusion's body, a reduction's function, and the like. Each ends with its root.
    computations: tuple[tuple["Operation", ...], ...] = dataclasses.field(default=(), repr=False)
    # Equal for operations that give equal results from equal operands. It is empty if unknown.
    fingerprint: str = ""

    # Each of these belongs to a few opcodes.
    parameter: int | None = None
    f32_scalar: float | None = None
    dimensions: tuple[int, ...] = ()
    dot: DotAxes = DotAxes()
    convolution: ConvolutionAxes = ConvolutionAxes()
    window: tuple[WindowAxis, ...] = ()

    @property
    def is_row_major_f32(self) -> bool:
        return self.dtype == "f32" and self.is_row_major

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
