"""Makes steps of XLA's thunks, which are the calls that its own runtime would make."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import convolutions, ffts, matmuls, ports, steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.compiled import Compilation, Json
from jax_to_ir.native.plan.from_xla import custom_calls
from jax_to_ir.native.plan.from_xla.buffers import BufferAssignment
from jax_to_ir.native.plan.from_xla.solvers import Solvers
from jax_to_ir.native.plan.plan import EntryPoint
from jax_to_ir.native.plan.steps import Origin, Step, UnsupportedError


def read_entry_point(compiled: Compilation, manifest: Json) -> EntryPoint:
    inputs, outputs = ports.read(manifest)
    buffers = BufferAssignment(compiled)
    reader = _ThunkReader(compiled, buffers, manifest["needs"]["custom_calls"])
    body = reader.sequence(compiled.result.thunk_sequence)
    memory = (buffers.allocations, buffers.results)
    return EntryPoint(
        tuple(inputs),
        tuple(outputs),
        body,
        *memory,
        sizes=ports.of_sizes(manifest),
        graph=compiled.optimized,
    )


class _ThunkReader:
    def __init__(
        self, compiled: Compilation, buffers: BufferAssignment, handlers: Mapping[str, str]
    ) -> None:
        self._buffers, self._handlers = buffers, handlers
        self._graph, self._fused_steps = compiled.optimized, compiled.fused_steps
        self._operations = {each.name: each for each in self._graph.operations}
        self._solvers = Solvers(compiled.simplified)
        self._readers: dict[str, Callable[[Origin, Any], Iterable[Step]]] = {
            "call": lambda _, thunk: self.sequence(thunk.called_sequence),
            "conditional": self._conditional,
            "convolution": self._convolution,
            "copy": self._copy,
            "custom_call": self._custom_call,
            "dot": self._dot,
            "fft": self._fft,
            "kernel": self._kernel,
            "rng_get_and_update_state": _stateful_rng,
            "rng_seed": _stateful_rng,
            "sort": self._sort,
            "top_k": self._top_k,
            "while": self._while,
        }

    def sequence(self, sequence: Any) -> tuple[Step, ...]:
        return tuple(step for thunk in sequence.thunks for step in self._steps(thunk))

    def _steps(self, thunk: Any) -> list[Step]:
        field = thunk.WhichOneof("impl")
        kind, operation = field.removesuffix("_thunk"), self._operations[thunk.info.op_name]
        origin = Origin(operation, operation.location.scope, operation.source)
        try:
            if kind not in self._readers:
                raise UnsupportedError(kind)
            return list(self._readers[kind](origin, getattr(thunk, field)))
        except UnsupportedError as error:
            problem = (
                f'the native backend cannot run {error} (the operation "{origin.name}"). '
                'Use backend = "xla"'
            )
        except UserError as error:
            problem = str(error)
        message = self._line_prefix(operation) + problem
        return [steps.Unsupported(origin=origin, thunk_kind=kind, message=message)]

    def _line_prefix(self, operation: Operation) -> str:
        """The line that a message starts with. What XLA made itself takes that of its readers."""
        made = {operation}
        for candidate in self._graph.operations:  # Operands come before their readers.
            if candidate in made or made.intersection(candidate.operands):
                if source := candidate.source:
                    return f"{source}: "
                made.add(candidate)
        return ""

    def _arrays(self, thunk: Any, *roles: str) -> tuple[Buffer, ...]:
        return self._buffers.arrays_at([getattr(thunk, f"{role}_buffer_shape") for role in roles])

    def _while(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        body = self.sequence(thunk.body_sequence)
        if thunk.trip_count.contains_value:
            yield steps.CountedLoop(origin=origin, trip_count=thunk.trip_count.value, body=body)
            return
        yield steps.WhileLoop(
            origin=origin,
            condition=self.sequence(thunk.cond_sequence),
            predicate=self._buffers.bytes_at(thunk.cond_buffer),
            body=body,
        )

    def _conditional(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        yield steps.Conditional(
            origin=origin,
            selector=self._buffers.bytes_at(thunk.branch_index_buffer),
            branches=tuple(map(self.sequence, thunk.branch_sequences)),
        )

    def _kernel(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        groups, shapes = thunk.num_workgroups, self._buffers.symbolic_bytes
        if any(each.shape in shapes for each in origin.operation.walk()):
            raise UnsupportedError("what XLA made of this for an array with symbolic dimensions")
        yield steps.Kernel(
            origin=origin,
            symbol=thunk.kernel_name,
            arguments=self._buffers.arrays_at(thunk.arguments_buffers),
            results=self._buffers.arrays_at(thunk.results_buffers),
            workgroups=(groups.x, groups.y, groups.z),
        )

    def _copy(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        yield _copy_step(origin, *self._arrays(thunk, "src", "dst"))

    def _dot(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        yield matmuls.of_dot(origin, *self._arrays(thunk, "lhs", "rhs", "out"))

    def _convolution(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        arrays = self._arrays(thunk, "input", "kernel", "output")
        yield convolutions.of_operation(origin, origin.operation, *arrays)

    def _sort(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        operands = self._buffers.arrays_at(thunk.inputs_shapes)
        if any(not array.width or array.strides != operands[0].strides for array in operands):
            raise UnsupportedError("a sort of packed types or mixed layouts")
        yield steps.Sort(
            origin=origin,
            operands=operands,
            axis=thunk.dimension,
            comparator=thunk.comparator_name,
            is_stable=thunk.is_stable,
        )

    def _top_k(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        source, values, indices = (
            self._buffers.bytes_at(getattr(thunk, f"{role}_buffer"))
            for role in ("values", "output", "indices")
        )
        if source.size != 4 * thunk.batch_size * thunk.input_size:
            raise UnsupportedError("top_k of this type")
        yield steps.TopK(
            origin=origin,
            batch=thunk.batch_size,
            length=thunk.input_size,
            k=thunk.k,
            source=source,
            values=values,
            indices=indices,
        )

    def _fft(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        source, result = self._arrays(thunk, "input", "output")
        for array in (source, result):
            matmuls.merged_axes(array, range(len(array.shape)))
        kind, lengths = ("fft", "ifft", "rfft", "irfft")[thunk.fft_type], thunk.fft_length
        if source.size and result.size:
            yield ffts.of_arrays(origin, kind, tuple(lengths), source, result)
        else:
            yield steps.Zero(origin=origin, result=result)

    def _custom_call(self, origin: Origin, thunk: Any) -> Iterator[Step]:
        arguments, results = (
            self._buffers.arrays_at(getattr(thunk.op_buffers, f"{side}_shapes"))
            for side in ("arguments", "results")
        )
        in_solver = self._solvers.alone_use(origin.operation)
        call = custom_calls.CustomCall(
            origin, thunk.target_name, thunk.backend_config, arguments, results, in_solver
        )
        yield custom_calls.step_for(call, self._handlers.get(call.target), self._fused_steps)


def _stateful_rng(origin: Origin, thunk: Any) -> list[Step]:
    raise UnsupportedError("lax.rng_uniform, which unlike jax.random keeps state between calls")


def _copy_step(origin: Origin, source: Buffer, result: Buffer) -> steps.Copy:
    copy = steps.Copy(origin=origin, source=source, result=result)
    if copy.changes_layout and not source.width:
        raise UnsupportedError(f"a change of layout in {source.dtype}")
    return copy
