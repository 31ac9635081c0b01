"""Turns XLA's sequence of thunks into C++ statements that call cc_consumer/native/runtime.h."""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.hlo.module import Instruction, Module
from jax_to_ir.native import convolutions, patterns
from jax_to_ir.native.compilation import Json, kind_of
from jax_to_ir.native.emit import names
from jax_to_ir.native.memory import Buffer, Memory
from jax_to_ir.native.products import Products
from jax_to_ir.native.statements import UnsupportedError, braces, call, cast, indented, spans

_ABSORBED = "the epilogue of "


def traced(line: str) -> str:
    """The line for the traced copy of a function, which notes when each step starts."""
    return re.sub(r"^( *)// Step (\d+):.*", r"\1Mark(recorder, &kSteps[\2]);", line)


@dataclasses.dataclass
class Steps:
    """Each `_KIND_thunk` method yields the statements for one kind of thunk."""

    memory: Memory
    module: Module
    products: Products
    # The name in our object of each of XLA's symbols.
    symbols: Mapping[str, str]
    # What the statements need declared.
    kernels: set[str] = dataclasses.field(default_factory=set)
    comparators: set[str] = dataclasses.field(default_factory=set)
    lapack_targets: set[str] = dataclasses.field(default_factory=set)
    # Of each step: its instruction's name, JAX's path and the source line.
    origins: list[tuple[str, str, str]] = dataclasses.field(default_factory=list)
    # The function that each step calls, by its instruction's name.
    routines: dict[str, str] = dataclasses.field(default_factory=dict)
    # The C symbol of each of the user's custom calls.
    handlers: Mapping[str, str] = dataclasses.field(default_factory=dict)

    _current: Instruction = dataclasses.field(init=False)
    _following: Json | None = None

    def sequence(self, sequence: Json) -> list[str]:
        lines = []
        thunks = sequence.get("thunks", [])
        for thunk, self._following in zip(thunks, [*thunks[1:], None], strict=False):
            kind, name = kind_of(thunk), thunk["info"]["op_name"]
            if self.routines.get(name, "").startswith(_ABSORBED):
                continue
            instruction = self._current = self.module.instructions[name]
            source = self.module.source(instruction)
            if kind not in ("call", "conditional", "while"):
                lines.append(f"// Step {len(self.origins)}: {names.quote(name)}")
                self.origins.append((name, instruction.path, source))
            try:
                if not hasattr(self, f"_{kind}_thunk"):
                    raise UnsupportedError(kind)
                lines += getattr(self, f"_{kind}_thunk")(thunk[f"{kind}_thunk"])
                # A step's last statement, inside any braces, is the one that does its work.
                last = next((line for line in reversed(lines) if line != "}"), "")
                self.routines[name] = "".join(re.findall(r"(\w+)\(", last)[:1])
            except UnsupportedError as error:
                # The build of the program has compiled it for the other backend already.
                raise UserError(
                    f"{self._prefix(instruction)}the native backend cannot run {error} (the "
                    f'operation {names.quote(name)}). Use backend = "xla"'
                ) from None
        return lines

    def _prefix(self, instruction: Instruction) -> str:
        """The line that a message starts with. What XLA made itself takes that of its readers."""
        made = {instruction}
        for candidate in self.module.instructions.values():  # Operands come before their readers.
            if candidate in made or made.intersection(candidate.operands):
                if source := self.module.source(candidate):
                    return f"{source}: "
                made.add(candidate)
        return ""

    def _buffers(self, thunk: Json, *roles: str) -> list[Buffer]:
        return [self.memory.buffer(thunk[f"{role}_buffer_shape"]) for role in roles]

    def _instead_of_kernel(self, buffers: list[Buffer]) -> str | None:
        if self._current.opcode == "dot":
            return self.products.instead_of_kernel(self._current, self._absorb_following, *buffers)
        convolution = patterns.wrapped(self.module, self._current, "convolution")
        if convolution and len(buffers) == 3:
            return convolutions.instead_of_kernel(self.products, convolution, *buffers)
        pool = patterns.pool(self.module, self._current, buffers)
        return convolutions.pool(self.memory, *pool, buffers[0], buffers[-1]) if pool else None

    def _absorb_following(
        self, result: Buffer, columns: int, operands: list[Buffer]
    ) -> tuple[str, Buffer]:
        """The Epilogue that does the next kernel's work if it can, and where the result goes."""
        unfused = "{}", result
        if not self._following or kind_of(self._following) != "kernel":
            return unfused
        name, thunk = self._following["info"]["op_name"], self._following["kernel_thunk"]
        fusion = self.module.instructions[name]
        found = patterns.epilogue(self.module, fusion, columns)
        if not found or len(thunk["arguments_buffers"]) != len(fusion.operands):
            return unfused
        arguments = list(map(self.memory.buffer, thunk["arguments_buffers"]))
        product, target = arguments[found.product], self.memory.buffer(thunk["results_buffers"][0])
        bias = None if found.bias is None else arguments[found.bias]
        if (product.place, product.size, target.size) != (result.place, result.size, result.size):
            return unfused
        # XLA can give the kernel's result the memory of an operand, which is dead by then.
        if any(target.overlaps(read) for read in [*operands, bias] if read):
            return unfused
        if target.place != result.place and self.module.users[self._current] != [fusion]:
            return unfused
        self.routines[name] = _ABSORBED + self._current.name
        address = cast("float", bias) if bias else "nullptr"
        return braces(address, str(found.rectifies).lower()), target

    def _kernel_thunk(self, thunk: Json) -> Iterator[str]:
        shaped = thunk["arguments_buffers"] + thunk["results_buffers"]
        if statement := self._instead_of_kernel(list(map(self.memory.buffer, shaped))):
            yield statement
            return
        symbol = self.symbols[thunk["kernel_name"]]
        self.kernels.add(symbol)
        slices = [buffer["slice"] for buffer in shaped]
        arguments = braces(*(braces(self.memory.address(s), s["size"]) for s in slices))
        groups = [thunk["num_workgroups"][axis] for axis in "xyz"]
        yield call(
            "Launch",
            symbol,
            arguments,
            *(["threads", braces(*groups)] if groups != [1, 1, 1] else []),
        )

    def _copy_thunk(self, thunk: Json) -> Iterator[str]:
        return _copy(*self._buffers(thunk, "src", "dst"))

    def _call_thunk(self, thunk: Json) -> list[str]:
        return self.sequence(thunk["called_sequence"])

    def _while_thunk(self, thunk: Json) -> list[str]:
        if (count := thunk.get("trip_count", {})).get("contains_value"):
            body = indented(self.sequence(thunk["body_sequence"]))
            return [f"for (int64_t step = 0; step < {count['value']}; ++step) {{", *body, "}"]
        condition = self.sequence(thunk["cond_sequence"])
        condition.append(f"if (!Read<uint8_t>({self.memory.address(thunk['cond_buffer'])})) break;")
        body = indented(self.sequence(thunk["body_sequence"]))
        return ["while (true) {", *indented(condition), *body, "}"]

    def _conditional_thunk(self, thunk: Json) -> Iterator[str]:
        selector, branches = thunk["branch_index_buffer"], thunk["branch_sequences"]
        address = self.memory.address(selector)
        # True chooses the first branch, and an index out of range the last.
        index = (
            f"Read<uint8_t>({address}) ? 0 : 1"
            if selector["size"] == 1
            else f"Read<int32_t>({address})"
        )
        yield f"switch ({index}) {{"
        for number, branch in enumerate(branches):
            label = f"case {number}:" if number + 1 < len(branches) else "default:"
            yield from indented([label, *indented([*self.sequence(branch), "break;"])])
        yield "}"

    def _dot_thunk(self, thunk: Json) -> list[str]:
        return [
            self.products.dot(
                self._current, self._absorb_following, *self._buffers(thunk, "lhs", "rhs", "out")
            )
        ]

    def _convolution_thunk(self, thunk: Json) -> list[str]:
        buffers = self._buffers(thunk, "input", "kernel", "output")
        return [
            convolutions.convolve(self.products, self._current, self._absorb_following, *buffers)
        ]

    def _sort_thunk(self, thunk: Json) -> Iterator[str]:
        buffers = [self.memory.buffer(shaped) for shaped in thunk["inputs_shapes"]]
        first, axis = buffers[0], thunk["dimension"]
        if any(not buffer.width or buffer.strides != first.strides for buffer in buffers):
            raise UnsupportedError("a sort of packed types or mixed layouts")
        symbol = self.symbols[thunk["comparator_name"]]
        self.comparators.add(symbol)
        length, inner = first.shape[axis], first.strides[axis]
        outer = math.prod(first.shape) // max(length * inner, 1)
        work = self.memory.work(16 * len(buffers) + 32 * length)
        operands = braces(*(braces(buffer.address, buffer.width) for buffer in buffers))
        yield "{"
        yield f"  const SortOperand operands[] = {operands};"
        yield "  " + call(
            "Sort", outer, length, inner, "operands", len(buffers), symbol, thunk["is_stable"], work
        )
        yield "}"

    def _top_k_thunk(self, thunk: Json) -> Iterator[str]:
        roles = (("values", "float"), ("output", "float"), ("indices", "int32_t"))
        if thunk["values_buffer"]["size"] != 4 * thunk["batch_size"] * thunk["input_size"]:
            raise UnsupportedError("top_k of this type")
        buffers = [
            cast(type_, self.memory.address(thunk[f"{role}_buffer"])) for role, type_ in roles
        ]
        yield call("TopK", thunk["batch_size"], thunk["input_size"], thunk["k"], *buffers)

    def _fft_thunk(self, thunk: Json) -> Iterator[str]:
        source, target = self._buffers(thunk, "input", "output")
        for buffer in (source, target):
            spans(buffer, list(range(len(buffer.shape))))
        kind = "FftKind::k" + ("Fft", "Ifft", "Rfft", "Irfft")[thunk["fft_type"]]
        batch = math.prod(source.shape[: -len(thunk["fft_length"])])
        lengths = [1, 1, *thunk["fft_length"]][-3:]
        axes = braces(*(braces(n, self.memory.constant(_roots_of_unity(n))) for n in lengths))
        work = self.memory.work(16 * math.prod(lengths) + 48 * max(lengths))
        is_double = source.dtype in ("F64", "C128")
        yield call("Fft", kind, is_double, batch, axes, source.address, target.address, work)

    def _collective_thunk(self, thunk: Json) -> Iterator[str]:
        """The export removes collectives, but a stored program may hold some, on one device."""
        sources, targets = (
            map(self.memory.buffer, thunk["op_buffers"][f"{side}_shapes_buffer_slices"])
            for side in ("source", "destination")
        )
        permute = thunk.get("collective_permute_thunk")
        for source, target in zip(sources, targets, strict=True):
            if permute is not None and not permute["source_target_pairs"]:
                yield call("memset", target.address, 0, target.size)
            else:
                yield from _copy(source, target)

    def _partition_id_thunk(self, thunk: Json) -> list[str]:
        return [call("memset", self.memory.address(thunk["logical_id_buffer"]), 0, 4)]

    _replica_id_thunk = _partition_id_thunk

    def _rng_seed_thunk(self, thunk: Json) -> list[str]:
        raise UnsupportedError("lax.rng_uniform, which unlike jax.random keeps state between calls")

    _rng_get_and_update_state_thunk = _rng_seed_thunk

    def _custom_call_thunk(self, thunk: Json) -> list[str]:
        if (target := thunk["target_name"]).startswith("rules_jax."):
            if target in self.handlers:
                raise UserError(
                    f"{self._prefix(self._current)}the name {target!r} is reserved for a custom "
                    "call of rules_jax. Give yours another name"
                )
            shaped = thunk["op_buffers"]["arguments_shapes"] + thunk["op_buffers"]["results_shapes"]
            return self.products.runtime_call(self._current, *map(self.memory.buffer, shaped))
        from jax_to_ir.native import custom_calls  # It imports MLIR, which few programs need.

        return custom_calls.statements(self, thunk)


def _copy(source: Buffer, target: Buffer) -> Iterator[str]:
    if source.span(target.major_to_minor) or not target.size:
        yield call("memmove", target.address, source.address, target.size)
        return
    if not source.width:
        raise UnsupportedError(f"a change of layout in {source.dtype.lower()}")
    axes = [braces(source.shape[axis], source.strides[axis]) for axis in target.major_to_minor]
    yield "{"
    yield f"  const Axis axes[] = {braces(*axes)};"
    yield "  " + call("Rearrange", target.address, source.address, source.width, "axes", len(axes))
    yield "}"


def _roots_of_unity(length: int) -> bytes:
    # In long double, so that the host's vector instructions cannot change the rounded result.
    angles = np.arange(length, dtype=np.longdouble) * (-8 * np.arctan(np.longdouble(1)) / length)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float64).tobytes()
