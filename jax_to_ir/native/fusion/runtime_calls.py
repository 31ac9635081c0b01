"""Puts steps of the runtime into the graph, as custom calls that XLA gives buffers and a place."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion import in_place
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation, Type
from jax_to_ir.native.graph.sizes import least, most
from jax_to_ir.native.plan.buffers import Buffer, CallArray
from jax_to_ir.native.plan.steps import Step
from jax_to_ir.signature.dtypes import bits_of


def placeholder(dtype: str, shape: Sequence[int], index: int = 0, is_result: bool = True) -> Buffer:
    """For a result of a call, or for an argument."""
    size, order = -(-most(math.prod(shape)) * bits_of(dtype) // 8), tuple(range(len(shape)))
    return Buffer(CallArray(index, is_result), 0, size, dtype, tuple(shape), order)


def fixed_layouts(arguments: Sequence[Operation]) -> dict[str, object]:
    """The attributes of a call that takes them row-major, as the result of LAPACK's is not."""
    layouts = [build.row_major(value.dtype, value.shape).as_proto() for value in arguments]
    return {"constrain_layout": True, "operand_shapes_with_layout": layouts}


class Arguments:
    """Of one call."""

    def __init__(self) -> None:
        self.values: list[Operation] = []

    def add(self, value: Operation) -> Buffer:
        if value not in self.values:
            self.values.append(value)
        return placeholder(value.dtype, value.shape, self.values.index(value), is_result=False)

    def add_in_place(self, graph: Graph, value: Operation, may_be_chosen: bool = False) -> Buffer:
        """A slice is passed as the array that it lies in."""
        place = in_place.place_of(graph, value, may_be_chosen)
        own = placeholder(value.dtype, value.shape)
        return dataclasses.replace(
            own,
            storage=self.add(place.stored).storage,
            offset=place.offset * bits_of(value.dtype) // 8,
            size=own.size * place.count,
            count=place.count,
            index=self.add(place.index) if place.index else None,
        )


class RuntimeCalls:
    def __init__(self) -> None:
        # The step for each call, by the number in its target. Its buffers are placeholders.
        self.steps: list[Step] = []
        # The costly operations that nearly became a call, or a faster one, and why they did not.
        self.missed: list[tuple[Operation, str]] = []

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
        in_place = {} if overwritten is None else {0: overwritten}
        return self._add(step, call, arguments, build.row_major(dtype, shape), in_place)

    def add_with_results(
        self,
        step: Step,
        call: RuntimeCall,
        arguments: Arguments,
        results: Sequence[Buffer],
        overwritten: Mapping[int, int] = {},
    ) -> list[Operation]:
        """`overwritten` has, for a result, the argument whose place it takes."""
        first, *others = types = tuple(build.row_major(each.dtype, each.shape) for each in results)
        made = self._add(
            step, call, arguments, Type("tuple", elements=types) if others else first, overwritten
        )
        return build.elements_of(made) if others else [made]

    def _add(
        self,
        step: Step,
        call: RuntimeCall,
        arguments: Arguments,
        result: Type,
        overwritten: Mapping[int, int],
    ) -> Operation:
        call = RuntimeCall(call.name, most(call.flops), most(call.transcendentals), len(self.steps))
        attributes: dict[str, object] = {
            "custom_call_target": call.target,
            "custom_call_api_version": "API_VERSION_TYPED_FFI",
        }
        if call.name == "custom_call" and step.origin.operation.has_side_effect:
            attributes["custom_call_has_side_effect"] = True
        elif result.is_symbolic:
            elements = sum(math.prod(each.shape) for each in result.elements or [result])
            step = step if least(elements) else dataclasses.replace(step, elements=elements)
        self.steps.append(step)
        if not overwritten:
            attributes |= fixed_layouts(arguments.values)
        else:  # With constraints too, XLA would copy that argument. Its default is row-major.
            attributes["output_operand_aliasing"] = [
                {
                    "operand_index": argument,
                    "output_shape_index": [index] if result.elements else [],
                }
                for index, argument in overwritten.items()
            ]
        return build.operation(
            "custom-call",
            result,
            *arguments.values,
            attributes=attributes,
            location=step.origin.operation.location,
        )
