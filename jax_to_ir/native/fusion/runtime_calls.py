"""Puts steps of the runtime into the graph, as custom calls that XLA gives buffers and a place."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan.buffers import Buffer, CallArray
from jax_to_ir.native.plan.steps import Step
from jax_to_ir.signature.dtypes import bits_of


def placeholder(index: int | None, dtype: str, shape: Sequence[int]) -> Buffer:
    """For an argument of a call, or with None for its result."""
    size = -(-math.prod(shape) * bits_of(dtype) // 8)
    return Buffer(CallArray(index), 0, size, dtype, tuple(shape), tuple(range(len(shape))))


def fixed_layouts(arguments: Sequence[Operation]) -> dict[str, object]:
    """The attributes of a call that takes them as they are."""
    layouts = [value.type.as_proto() for value in arguments]
    return {"constrain_layout": True, "operand_shapes_with_layout": layouts}


class Arguments:
    """Of one call."""

    def __init__(self) -> None:
        self.values: list[Operation] = []

    def add(self, value: Operation) -> Buffer:
        if value not in self.values:
            self.values.append(value)
        return placeholder(self.values.index(value), value.dtype, value.shape)


class RuntimeCalls:
    def __init__(self) -> None:
        # The step for each call, by the number in its target. Its buffers are placeholders.
        self.steps: list[Step] = []

    def add(
        self,
        step: Step,
        call: RuntimeCall,
        arguments: Arguments,
        dtype: str,
        shape: Sequence[int],
        overwritten: int | None = None,
    ) -> Operation:
        """The result may take the place of the argument `overwritten`."""
        attributes: dict[str, object] = {
            "custom_call_target": dataclasses.replace(call, number=len(self.steps)).target,
            "custom_call_api_version": "API_VERSION_TYPED_FFI",
        }
        self.steps.append(step)
        if overwritten is None:
            attributes |= fixed_layouts(arguments.values)
        else:  # With constraints too, XLA would copy that argument. Its default is row-major.
            attributes["output_operand_aliasing"] = [{"operand_index": overwritten}]
        return build.operation(
            "custom-call",
            build.row_major(dtype, shape),
            *arguments.values,
            attributes=attributes,
            location=step.origin.operation.location,
        )
