"""An operation of the graph. The opcodes are HLO's, both before XLA compiles it and after."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from jax_to_ir.errors import with_library_line
from jax_to_ir.hlo.module import Stack, own_frame
from jax_to_ir.native.graph import sizes

Array = np.ndarray[Any, Any]

_COMMUTATIVE = ("add", "and", "maximum", "minimum", "multiply", "or", "xor")
# Matchers look into constants of up to this many elements.
_MOST_LITERAL_ELEMENTS = 256


class Type(NamedTuple):
    """That of an array, or of a tuple with its `elements`."""

    dtype: str
    shape: tuple[int, ...] = ()
    major_to_minor: tuple[int, ...] = ()
    elements: tuple["Type", ...] = ()

    @property
    def is_symbolic(self) -> bool:
        return sizes.is_symbolic(*self.shape) or any(each.is_symbolic for each in self.elements)

    def as_proto(self) -> dict[str, Any]:
        """The fields of XLA's ShapeProto."""
        fields: dict[str, Any] = {"element_type": self.dtype.upper()}
        if self.dtype in ("token", "tuple"):
            return fields | {"tuple_shapes": [each.as_proto() for each in self.elements]}
        return fields | {
            "dimensions": self.shape,
            "is_dynamic_dimension": [False] * len(self.shape),
            "layout": {"minor_to_major": self.major_to_minor[::-1]},
        }


class Location(NamedTuple):
    # JAX's named scopes, and then its primitive.
    scope: str = ""
    stack: Stack = ()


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
    padding_after: int = 0
    input_dilation: int = 1
    dilation: int = 1
    is_reversed: bool = False

    def count_in(self, length: int) -> int:
        """How many windows an axis of that length has."""
        dilated = sizes.maximum((length - 1) * self.input_dilation + 1, 0)
        reach = sizes.maximum((self.size - 1) * self.dilation + 1, 0)
        return sizes.maximum(
            (dilated + self.padding + self.padding_after - reach) // self.stride + 1, 0
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Operation:
    # It is unique only in what XLA has compiled.
    name: str
    opcode: str
    dtype: str = "tuple"
    shape: tuple[int, ...] = ()
    major_to_minor: tuple[int, ...] = ()
    elements: tuple[Type, ...] = ()
    operands: tuple["Operation", ...] = dataclasses.field(default=(), repr=False)
    # A fusion's body, a reduction's function, and the like.
    computations: tuple["Computation", ...] = dataclasses.field(default=(), repr=False)
    location: Location = Location()

    # Each of these belongs to a few opcodes.
    parameter: int | None = None
    value: Array | None = dataclasses.field(default=None, repr=False)
    dimensions: tuple[int, ...] = ()
    dot: DotAxes = DotAxes()
    convolution: ConvolutionAxes = ConvolutionAxes()
    window: tuple[WindowAxis, ...] = ()
    # The rest of its HloInstructionProto, which leaves out each field that is zero.
    attributes: Mapping[str, Any] = dataclasses.field(default_factory=dict, repr=False)

    def but(self, **changes: Any) -> "Operation":
        return dataclasses.replace(self, **changes)

    @property
    def type(self) -> Type:
        return Type(self.dtype, self.shape, self.major_to_minor, self.elements)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def is_symbolic(self) -> bool:
        return self.type.is_symbolic

    @property
    def touches_symbolic(self) -> bool:
        """Whether XLA cannot compile it, for its shape or those of its operands."""
        return self.opcode == "size" or any(each.is_symbolic for each in (self, *self.operands))

    @property
    def source(self) -> str:
        """The user's line, or that of what was fused into it, with the library line below it."""
        stack = next((each.location.stack for each in self.walk() if each.location.stack), ())
        return with_library_line(str(own_frame(stack)), str(stack[-1])) if stack else ""

    @property
    def target(self) -> str:
        """Of a custom call."""
        return str(self.attributes.get("custom_call_target", ""))

    @property
    def tuple_index(self) -> int:
        return int(self.attributes.get("tuple_index", 0))

    @functools.cached_property
    def literal(self) -> Array | None:
        """The value of a small constant whose type our code computes with. bf16 becomes f32."""
        if self.value is None or self.size > _MOST_LITERAL_ELEMENTS:
            return None
        if self.dtype == "bf16":
            return self.value.astype(np.float32)
        return self.value if self.value.dtype.kind in "biu" or self.is_f32_or_f64 else None

    @functools.cached_property
    def has_side_effect(self) -> bool:
        return (
            self.opcode == "rng"
            or self.attributes.get("custom_call_has_side_effect", False)
            or any(inner.has_side_effect for body in self.computations for inner in body)
        )

    @functools.cached_property
    def fingerprint(self) -> bytes:
        """Equal for operations that give equal results from equal operands."""
        bodies = []
        for body in self.computations:
            numbers = {inner: number for number, inner in enumerate(body)}
            bodies.append(
                [(each.fingerprint, [numbers[o] for o in each.operands]) for each in body]
            )
        details = (self.parameter, self.dimensions, self.attributes, self.window)
        axes = (self.dot, self.convolution) if self.opcode in ("dot", "convolution") else ()
        digest = hashlib.sha256(repr((self.opcode, self.type, details, axes, bodies)).encode())
        if self.value is not None:
            digest.update(np.ravel(self.value).view(np.uint8).data)
        return digest.digest()

    @property
    def is_f32_or_f64(self) -> bool:
        return self.dtype in ("f32", "f64")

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


# Each operation comes after its operands, and the root is last.
Computation = tuple[Operation, ...]
