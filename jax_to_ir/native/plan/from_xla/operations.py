"""Reads the HloComputationProtos that XLA wrote. They leave out each field that is zero."""

import base64
import collections
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jax_to_ir.native.graph.operations import ConvolutionAxes, DotAxes, Operation, WindowAxis
from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.compiled import Json
from jax_to_ir.signature.dtypes import to_numpy

Computations = Mapping[int, tuple[Operation, ...]]

_IDENTIFIERS = {"name", "id", "operand_ids", "called_computation_ids", "control_predecessor_ids"}


def read(computations: Sequence[Json]) -> list[tuple[Operation, ...]]:
    """Each computation comes after those that it calls, and operands before their users."""
    finished: dict[int, tuple[Operation, ...]] = {}
    for computation in computations:
        instructions, root = computation["instructions"], computation.get("root_id", 0)
        uses = collections.Counter(o for i in instructions for o in i.get("operand_ids", []))
        made: dict[int, Operation] = {}
        for instruction in instructions:
            number = instruction.get("id", 0)
            made[number] = _operation(instruction, uses[number], made, finished)
        made[root] = made.pop(root)
        finished[computation.get("id", 0)] = tuple(made.values())
    return list(finished.values())


def _operation(
    instruction: Json, uses: int, earlier: Mapping[int, Operation], computations: Computations
) -> Operation:
    opcode, shape = instruction["opcode"], instruction["shape"]
    sizes = tuple(shape.get("dimensions", ()))
    minor_to_major = shape.get("layout", {}).get("minor_to_major", [])
    operands = tuple(earlier[number] for number in instruction.get("operand_ids", ()))
    called = tuple(computations[n] for n in instruction.get("called_computation_ids", ()))
    if opcode == "bitcast-convert" and operands[0].dtype == shape["element_type"].lower():
        opcode = "reshape"  # Neither does anything. See export/mlir/narrow_constants.py.
    return Operation(
        instruction["name"],
        opcode,
        dtype=shape["element_type"].lower(),
        shape=sizes,
        major_to_minor=tuple(minor_to_major[::-1] or range(len(sizes))),
        operands=operands,
        uses=uses,
        computations=called,
        fingerprint=_fingerprint(instruction, called),
        parameter=instruction.get("parameter_number", 0) if opcode == "parameter" else None,
        literal=_literal(instruction["literal"]) if "literal" in instruction else None,
        dimensions=tuple(instruction.get("dimensions", ())),
        dot=_dot_axes(instruction) if opcode == "dot" else Operation.dot,
        convolution=(
            _convolution_axes(instruction) if opcode == "convolution" else Operation.convolution
        ),
        window=tuple(map(_window_axis, instruction.get("window", {}).get("dimensions", ()))),
        attributes=instruction,
    )


def _literal(literal: Json) -> np.ndarray[Any, Any] | None:
    """It is None for a type that no code of ours computes with. A bf16 becomes an f32."""
    shape, dtype = literal["shape"], literal["shape"]["element_type"].lower()
    if dtype not in (*expressions.OPCODES, "bf16"):
        return None
    stored = literal.get(f"{dtype}s", [])
    if isinstance(stored, str):  # Protobuf has no lists of narrow numbers.
        values = np.frombuffer(base64.b64decode(stored), to_numpy(dtype))
    else:
        values = np.array([(float if dtype[0] == "f" else int)(v) for v in stored], to_numpy(dtype))
    sizes = shape.get("dimensions", [])
    order = shape.get("layout", {}).get("minor_to_major", [])[::-1] or list(range(len(sizes)))
    array = values.reshape([sizes[axis] for axis in order]).transpose(np.argsort(order))
    return array.astype(np.float32) if dtype == "bf16" else array


def _fingerprint(instruction: Json, called: Sequence[tuple[Operation, ...]]) -> str:
    # XLA leaves out the value of a constant that is not small.
    is_unknown = instruction["opcode"] == "constant" and "literal" not in instruction
    if is_unknown or not all(inner.fingerprint for body in called for inner in body):
        return ""
    bodies = []
    for body in called:
        numbers = {inner: number for number, inner in enumerate(body)}
        bodies.append([(inner.fingerprint, [numbers[o] for o in inner.operands]) for inner in body])
    attributes = {key: value for key, value in instruction.items() if key not in _IDENTIFIERS}
    return hashlib.sha256(repr((attributes, bodies)).encode()).hexdigest()


def _dot_axes(dot: Json) -> DotAxes:
    numbers = dot.get("dot_dimension_numbers", {})
    roles = ("lhs_batch", "lhs_contracting", "rhs_batch", "rhs_contracting")
    return DotAxes(**{role: tuple(numbers.get(f"{role}_dimensions", ())) for role in roles})


def _convolution_axes(convolution: Json) -> ConvolutionAxes:
    numbers = convolution["convolution_dimension_numbers"]

    def axes(side: str, before: Sequence[str], after: Sequence[str]) -> tuple[int, ...]:
        first, last = (
            [numbers.get(f"{side}_{r}_dimension", 0) for r in s] for s in (before, after)
        )
        return (*first, *numbers.get(f"{side}_spatial_dimensions", ()), *last)

    return ConvolutionAxes(
        image=axes("input", ["batch"], ["feature"]),
        output=axes("output", ["batch"], ["feature"]),
        kernel=axes("kernel", [], ["input_feature", "output_feature"]),
        feature_groups=convolution.get("feature_group_count", 1),
        batch_groups=convolution.get("batch_group_count", 1),
    )


def _window_axis(axis: Json) -> WindowAxis:
    return WindowAxis(
        size=axis.get("size", 0),
        stride=axis["stride"],
        padding=axis.get("padding_low", 0),
        input_dilation=axis["base_dilation"],
        dilation=axis["window_dilation"],
        is_reversed=axis.get("window_reversal", False),
    )
