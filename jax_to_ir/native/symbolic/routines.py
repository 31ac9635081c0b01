"""Calls the runtime for what XLA would call it for if the sizes were fixed."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from jax_to_ir.errors import UserError
from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation, Type
from jax_to_ir.native.loops import arithmetic
from jax_to_ir.native.loops.refusals import refusal
from jax_to_ir.native.plan import ffts, steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.from_xla import custom_calls
from jax_to_ir.native.plan.loops import Access, Affine
from jax_to_ir.native.plan.steps import UnsupportedError
from jax_to_ir.signature.call_targets import PREFIX, PRINT


@dataclasses.dataclass
class Routines:
    calls: RuntimeCalls
    # The C symbol for each target of the user's custom calls.
    handlers: Mapping[str, str]

    def to_call(self, graph: Graph, operation: Operation) -> Operation | None:
        match operation.opcode:
            case "topk":
                return self._top_k(operation)
            case "sort":
                return self._sort(operation)
            case "fft":
                return self._fft(operation)
            case "custom-call" if operation.target == PRINT or not operation.target.startswith(
                PREFIX
            ):
                return self._custom_call(operation)
        return None

    def _top_k(self, top_k: Operation) -> Operation:
        (source,), arguments = top_k.operands, Arguments()
        if source.dtype != "f32":
            return _by_sorting(top_k)
        values, indices = (placeholder(t.dtype, t.shape, i) for i, t in enumerate(top_k.elements))
        step = steps.TopK(
            origin=steps.Origin(top_k),
            batch=math.prod(source.shape[:-1]),
            length=source.shape[-1],
            k=values.shape[-1],
            source=arguments.add(source),
            values=values,
            indices=indices,
        )
        return build.tuple_of(
            *self.calls.add_with_results(step, RuntimeCall("top_k"), arguments, [values, indices])
        )

    def _sort(self, sort: Operation) -> Operation:
        arguments, shape = Arguments(), sort.operands[0].shape
        arguments.values = list(sort.operands)
        dtypes = [each.dtype for each in sort.operands for _ in range(2)]
        loads = [
            Node("load", arithmetic.stored_type(t), detail=Access(Affine(), i))
            for i, t in enumerate(dtypes)
        ]
        compared = [
            Node("widen", "f32", (each,)) if each.dtype == "bf16" else each for each in loads
        ]
        step = steps.Sort(
            origin=steps.Origin(sort),
            operands=tuple(
                placeholder(each.dtype, shape, i) for i, each in enumerate(sort.operands)
            ),
            axis=sort.dimensions[0],
            comparator=arithmetic.called(sort, sort.computations[0], compared)[0],
            is_stable=sort.attributes.get("is_stable", False),
        )
        in_place = {number: number for number in range(len(sort.operands))}
        results = self.calls.add_with_results(
            step, RuntimeCall("sort"), arguments, step.operands, in_place
        )
        return build.tuple_of(*results) if sort.elements else results[0]

    def _fft(self, fft: Operation) -> Operation:
        arguments, kind, lengths = (
            Arguments(),
            fft.attributes["fft_type"],
            fft.attributes["fft_length"],
        )
        if not fft.size or not fft.operands[0].size:
            return build.filled(fft, 0)
        arrays = arguments.add(fft.operands[0]), placeholder(fft.dtype, fft.shape)
        step = ffts.of_arrays(steps.Origin(fft), kind.lower(), tuple(lengths), *arrays)
        return self.calls.add(step, RuntimeCall("fft"), arguments, fft.dtype, fft.shape)

    def _custom_call(self, call: Operation) -> Operation:
        """Each array is passed with its axes in the order in which the handler stores them."""
        described = call.attributes.get("operand_shapes_with_layout") or [{}] * len(call.operands)
        orders = [
            each.get("layout", {}).get("minor_to_major", [])[::-1] or range(len(value.shape))
            for each, value in zip(described, call.operands, strict=True)
        ]
        types, arguments = call.elements or (call.type,), Arguments()
        stored = (build.transposed(*each) for each in zip(call.operands, orders, strict=True))
        arguments.values = [build.reshaped(each, [each.size]) for each in stored]
        given = (
            o.type._replace(major_to_minor=tuple(order))
            for o, order in zip(call.operands, orders, strict=True)
        )
        sides = _buffers(list(given), are_results=False), _buffers(types, are_results=True)
        config = call.attributes.get("backend_config", b"").decode()
        try:
            foreign = custom_calls.CustomCall(
                steps.Origin(call), call.target, config, *sides, False
            )
            step = custom_calls.step_for(foreign, self.handlers.get(call.target), ())
        except UnsupportedError as error:
            raise refusal(call, str(error)) from None
        except UserError as error:
            raise UserError(f"{call.source}: {error}") from None
        overwritten = {
            sum(alias.get("output_shape_index", [])): alias.get("operand_index", 0)
            for alias in call.attributes.get("output_operand_aliasing", [])
        }
        flat = [placeholder(each.dtype, [math.prod(each.shape)], i) for i, each in enumerate(types)]
        values = self.calls.add_with_results(
            step, RuntimeCall("custom_call"), arguments, flat, overwritten
        )
        results = list(map(_as_row_major, values, types))
        return build.tuple_of(*results) if call.elements else results[0]


def _buffers(types: Sequence[Type], are_results: bool) -> tuple[Buffer, ...]:
    return tuple(
        dataclasses.replace(
            placeholder(t.dtype, t.shape, i, are_results), major_to_minor=t.major_to_minor
        )
        for i, t in enumerate(types)
    )


def _as_row_major(flat: Operation, stored: Type) -> Operation:
    order = stored.major_to_minor
    array = build.reshaped(flat, [stored.shape[axis] for axis in order])
    return build.transposed(array, [order.index(axis) for axis in range(len(order))])


def _by_sorting(top_k: Operation) -> Operation:
    (source,), axis = top_k.operands, len(top_k.operands[0].shape) - 1
    places = build.operation("iota", build.row_major("s32", source.shape), dimensions=(axis,))

    def is_larger(a: Operation, b: Operation, *_: Operation) -> Operation:
        compare = build.compare(a, "GT", b)
        return compare.but(attributes={**compare.attributes, "comparison_type": "TOTALORDER"})

    keys = source if arithmetic.has_arithmetic(source.dtype) else build.converted(source, "f32")
    sort = build.operation(
        "sort",
        build.tuple_of(keys, places).type,
        *(keys, places),
        dimensions=(axis,),
        computations=(build.function(is_larger, *[Type(keys.dtype)] * 2, *[Type("s32")] * 2),),
        attributes={"is_stable": True},
    )
    spans = [(0, size) for size in top_k.elements[0].shape]
    values, indices = (build.sliced(each, spans) for each in build.elements_of(sort))
    return build.tuple_of(build.converted(values, source.dtype), indices)
