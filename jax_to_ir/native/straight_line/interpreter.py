"""Runs steps on arrays of scalars, which leaves the graph of all that they compute."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import expressions, steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.straight_line import factorizations, indexing
from jax_to_ir.native.straight_line.memory import (
    MOST_ELEMENTS,
    Memory,
    Stored,
    Value,
    from_memory_order,
    in_memory_order,
    offsets_of,
)
from jax_to_ir.native.straight_line.scalars import Array, UnsuitableError

ELEMENTWISE = frozenset().union(*expressions.OPCODES.values())
# All that `_apply` knows.
OPCODES = ELEMENTWISE | {
    *("bitcast", "broadcast", "clamp", "concatenate", "constant", "copy", "dot", "dynamic-slice"),
    *("dynamic-update-slice", "fusion", "gather", "iota", "pad", "parameter", "reduce", "reshape"),
    *("reverse", "scatter", "slice", "transpose"),
}
# The most multiplications of a dot, and the most steps that unrolling a loop may make.
MOST_PRODUCTS, MOST_UNROLLED_STEPS = 4096, 256
# As in XLA's kernels, this many terms are added one after another.
RUN_LENGTH = 32


def _unrolled_length(sequence: Sequence[steps.Step]) -> int:
    return sum(
        step.trip_count * _unrolled_length(step.body) if isinstance(step, steps.CountedLoop) else 1
        for step in sequence
    )


@dataclasses.dataclass
class Interpreter:
    memory: Memory = dataclasses.field(default_factory=Memory)
    # Each matrix that an operation made, in the order of its memory.
    matrices: list[Array] = dataclasses.field(default_factory=list)
    # How many kernels and routines the steps would have called.
    calls: int = 0

    def copy(self) -> "Interpreter":
        return Interpreter(self.memory.copy(), [*self.matrices], self.calls)

    def run(self, step: steps.Step) -> None:
        """After an UnsuitableError, only an earlier copy is of any use."""
        memory = self.memory
        self.calls += 1
        match step:
            case steps.Kernel(results=(result,)) if len(step.arguments) == len(
                step.origin.operation.operands
            ):
                arguments = [memory.read(argument) for argument in step.arguments]
                memory.write(result, self._apply(step.origin.operation, arguments, result))
            case steps.Loops(fixed_form=steps.FixedForm() as form):
                array, *others = map(memory.read, form.arguments)
                if not isinstance(array, Stored) or (
                    form.is_update and array.buffer != form.result
                ):
                    raise UnsuitableError
                memory.write(
                    form.result, self._apply(form.operation, [array, *others], form.result)
                )
            case steps.Copy():
                memory.write(step.result, memory.read(step.source))
            case steps.Matmul(origin=steps.Origin(operation=Operation(opcode="dot") as dot)):
                lhs, rhs = (memory.elements(memory.read(side)) for side in (step.lhs, step.rhs))
                memory.write(step.result, self._apply(dot, [lhs, rhs], None))
            case steps.Factorization():
                arrays = [memory.elements(memory.read(argument)) for argument in step.arguments]
                if (
                    not 0
                    < max(arrays[0].shape[-2:])
                    <= factorizations.MOST_ROWS.get(step.routine, 0)
                ):
                    raise UnsuitableError
                described = (step.routine, step.options, step.arguments[0].dtype)
                results = factorizations.results_of(memory.scalars, *described, arrays)
                for buffer, values in zip(step.results, results, strict=True):
                    memory.write(buffer, values)
            case steps.CountedLoop() if _unrolled_length([step]) <= MOST_UNROLLED_STEPS:
                for inner in step.body * step.trip_count:
                    self.run(inner)
            case _:
                raise UnsuitableError

    def _evaluate(
        self, body: Sequence[Operation], arguments: Sequence[Value], destination: Buffer | None
    ) -> Value:
        values: dict[Operation, Value] = {}
        for each in body:
            if each.parameter is not None:
                values[each] = arguments[each.parameter]
            else:
                operands = [values[operand] for operand in each.operands]
                values[each] = self._apply(
                    each, operands, destination if each is body[-1] else None
                )
        return values[body[-1]]

    def _apply(
        self, operation: Operation, operands: Sequence[Value], destination: Buffer | None
    ) -> Value:
        """`destination` is where the step writes this value, if it is the step's result."""
        memory, opcode = self.memory, operation.opcode
        if operation.dtype not in expressions.OPCODES or opcode not in OPCODES:
            raise UnsuitableError
        if opcode == "fusion":
            return self._evaluate(operation.computations[0], operands, destination)
        source = operands[0] if operands else None
        if opcode == "bitcast" and operation.dtype != operation.operands[0].dtype:
            raise UnsuitableError
        if opcode == "bitcast" and isinstance(source, Stored):
            return Stored(
                dataclasses.replace(
                    source.buffer, shape=operation.shape, major_to_minor=operation.major_to_minor
                )
            )
        if opcode == "dynamic-update-slice":
            if not isinstance(source, Stored) or source.buffer != destination:
                return self.array(operation, operands)
            update, *starts = map(memory.elements, operands[1:])
            return indexing.update_in_place(memory, source, update, list(map(int, starts)))
        if math.prod(operation.shape) > MOST_ELEMENTS:
            raise UnsuitableError
        result = self.array(operation, operands)
        if result.ndim > 1 and (opcode in ELEMENTWISE or opcode in ("dot", "reduce")):
            self.matrices.append(in_memory_order(result, operation.major_to_minor))
        return result

    def array(self, operation: Operation, operands: Sequence[Value]) -> Array:
        """The scalars of its result."""
        if operation.opcode == "dynamic-update-slice":
            source, update, *starts = map(self.memory.elements, operands)
            return indexing.updated(self.memory.scalars, source, update, list(map(int, starts)))
        return np.asarray(self._array(operation, operands))

    def _array(self, operation: Operation, operands: Sequence[Value]) -> Array:
        memory, shape = self.memory, operation.shape
        match operation.opcode:
            case "dynamic-slice":
                starts = [int(memory.elements(start)) for start in operands[1:]]
                return indexing.dynamic_slice(memory, operands[0], starts, shape)
            case "gather":
                return indexing.gather(memory, operation, operands[0], memory.elements(operands[1]))
            case "slice":
                spans = operation.attributes.get("slice_dimensions", [])
                block = [slice(s.get("start", 0), s.get("limit", 0), s["stride"]) for s in spans]
                if not isinstance(source := operands[0], Stored):
                    return np.asarray(memory.elements(source)[tuple(block)])
                if math.prod(source.buffer.shape) > MOST_ELEMENTS**2:
                    raise UnsuitableError
                offsets = offsets_of(source.buffer, source.buffer.shape)
                return memory.load(source.buffer, np.asarray(offsets[tuple(block)]))
        return self._of_elements(operation, [memory.elements(operand) for operand in operands])

    def _of_elements(self, operation: Operation, arrays: list[Array]) -> Array:
        scalars, shape, axes = self.memory.scalars, operation.shape, operation.dimensions
        match operation.opcode:
            case "constant" if operation.literal is not None:
                return scalars.constants(operation.literal, operation.dtype)
            case "iota":
                return scalars.constants(np.indices(shape)[axes[0]], operation.dtype)
            case "bitcast":
                flat = in_memory_order(arrays[0], operation.operands[0].major_to_minor)
                return from_memory_order(flat, shape, operation.major_to_minor)
            case "copy" | "reshape":
                return arrays[0].reshape(shape)
            case "transpose":
                return arrays[0].transpose(axes)
            case "reverse":
                return np.flip(arrays[0], axes)
            case "broadcast":
                kept = [size if axis in axes else 1 for axis, size in enumerate(shape)]
                return np.broadcast_to(arrays[0].transpose(np.argsort(axes)).reshape(kept), shape)
            case "concatenate":
                return np.concatenate(arrays, axes[0])
            case "pad":
                return _padded(operation, *arrays)
            case "clamp":
                return scalars.apply(
                    "minimum", scalars.apply("maximum", arrays[1], arrays[0]), arrays[2]
                )
            case "dot":
                return self._dot(operation, *arrays)
            case "reduce":
                terms = np.moveaxis(arrays[0], sorted(axes), range(len(axes)))
                count = math.prod(terms.shape[: len(axes)])
                if count > RUN_LENGTH:  # XLA has cut any longer one that it could.
                    raise UnsuitableError
                total = np.broadcast_to(arrays[1], shape)
                for term in terms.reshape(count, *shape):
                    total = self._combine(operation, total, np.asarray(term))
                return total
            case "scatter" if len(arrays) == 3:
                return indexing.scatter(
                    self.memory, operation, arrays, lambda a, b: self._combine(operation, a, b)
                )
            case opcode if opcode in ELEMENTWISE and not operation.compares_totally:
                if operation.operands[-1].shape != shape:  # A bitcast-convert to another width.
                    raise UnsuitableError
                direction = operation.attributes.get("comparison_direction")
                return scalars.apply(opcode, *arrays, dtype=operation.dtype, detail=direction)
        raise UnsuitableError

    def _combine(self, operation: Operation, a: Array, b: Array) -> Array:
        """Applies the scalar function of a reduction or a scatter to each pair of elements."""
        root = operation.computations[0][-1]
        if root.parameter is not None:
            return (a, b)[root.parameter]
        if not operation.reducer:
            raise UnsuitableError
        return self.memory.scalars.apply(operation.reducer, a, b)

    def _dot(self, operation: Operation, lhs: Array, rhs: Array) -> Array:
        axes, scalars = operation.dot, self.memory.scalars

        def by_term(side: Array, batch: tuple[int, ...], summed: tuple[int, ...]) -> Array:
            """As [terms, batch, the other axes]."""
            sizes = [math.prod(side.shape[axis] for axis in group) for group in (summed, batch)]
            return np.moveaxis(side, summed + batch, range(len(summed + batch))).reshape(*sizes, -1)

        if (
            not lhs.size
            or not rhs.size
            or any(o.dtype != operation.dtype for o in operation.operands)
        ):
            raise UnsuitableError
        left = by_term(lhs, axes.lhs_batch, axes.lhs_contracting)
        right = by_term(rhs, axes.rhs_batch, axes.rhs_contracting)
        if len(left) * math.prod(operation.shape) > MOST_PRODUCTS:
            raise UnsuitableError
        products = scalars.apply("multiply", left[..., :, None], right[..., None, :])
        # A sum starts from 0, so that of negative zeros is positive.
        add, zero = (
            functools.partial(scalars.apply, "add"),
            np.asarray(scalars.constant(0, operation.dtype)),
        )
        starts = range(0, len(products), RUN_LENGTH)
        runs = (functools.reduce(add, products[i : i + RUN_LENGTH], zero) for i in starts)
        return functools.reduce(add, runs).reshape(operation.shape)


def _padded(operation: Operation, array: Array, filler: Array) -> Array:
    result = np.full(operation.shape, filler)
    sources, places = [], []
    for axis, edges in enumerate(operation.attributes["padding_config"].get("dimensions", [])):
        step = edges.get("interior_padding", 0) + 1
        at = edges.get("edge_padding_low", 0) + np.arange(array.shape[axis]) * step
        sources.append(np.flatnonzero((at >= 0) & (at < operation.shape[axis])))
        places.append(at[sources[-1]])
    result[np.ix_(*places)] = array[np.ix_(*sources)]
    return result
