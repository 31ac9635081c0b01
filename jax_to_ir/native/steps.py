"""Turns XLA's sequence of thunks into C++ statements that call cc_consumer/native/runtime.h."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.hlo.module import Module
from jax_to_ir.native import names
from jax_to_ir.native.compilation import Json, kind_of
from jax_to_ir.native.memory import Buffer, Memory


class UnsupportedError(Exception):
    """Says what the operation is."""


def braces(*items: Any) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def call(function: str, *arguments: Any) -> str:
    spelled = [str(a).lower() if isinstance(a, bool) else str(a) for a in arguments]
    return f"{function}({', '.join(spelled)});"


def cast(element: str, buffer: Buffer | str) -> str:
    return f"reinterpret_cast<{element}*>({buffer if isinstance(buffer, str) else buffer.address})"


def runtime_type(buffer: Buffer, what: str) -> str:
    if buffer.dtype not in ("S32", "F32", "F64", "C64", "C128"):
        raise UnsupportedError(f"{what} of {buffer.dtype.lower()}")
    return f"Type::k{buffer.dtype}"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def traced(line: str) -> str:
    """The line for the traced copy of a function, which notes when each step starts."""
    return re.sub(r"^( *)// Step (\d+):.*", r"\1Mark(recorder, &kSteps[\2]);", line)


@dataclasses.dataclass
class Steps:
    """Each `_KIND_thunk` method yields the statements for one kind of thunk."""

    memory: Memory
    module: Module
    # The name in our object of each of XLA's symbols.
    symbols: Mapping[str, str]
    # What the statements need declared.
    kernels: set[str] = dataclasses.field(default_factory=set)
    comparators: set[str] = dataclasses.field(default_factory=set)
    lapack_targets: set[str] = dataclasses.field(default_factory=set)
    # Of each step: its instruction's name, JAX's path and the source line.
    origins: list[tuple[str, str, str]] = dataclasses.field(default_factory=list)
    # The C symbol of each of the user's custom calls.
    handlers: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def sequence(self, sequence: Json) -> list[str]:
        lines = []
        for thunk in sequence.get("thunks", []):
            kind, name = kind_of(thunk), thunk["info"]["op_name"]
            instruction = self.module.instructions[name]
            source = str(next(iter(self.module.frames(instruction)), ""))
            if kind not in ("call", "conditional", "while"):
                lines.append(f"// Step {len(self.origins)}: {names.quote(name)}")
                self.origins.append((name, instruction.path, source))
            try:
                if not hasattr(self, f"_{kind}_thunk"):
                    raise UnsupportedError(kind)
                lines += getattr(self, f"_{kind}_thunk")(thunk[f"{kind}_thunk"])
            except UnsupportedError as error:
                raise UserError(
                    f"{source and source + ': '}the native backend cannot run {error} (the "
                    f'operation {names.quote(name)}). Use backend = "xla"'
                ) from None
        return lines

    def _buffers(self, thunk: Json, *roles: str) -> list[Buffer]:
        return [self.memory.buffer(thunk[f"{role}_buffer_shape"]) for role in roles]

    def _kernel_thunk(self, thunk: Json) -> Iterator[str]:
        symbol = self.symbols[thunk["kernel_name"]]
        self.kernels.add(symbol)
        slices = [
            shaped["slice"] for shaped in thunk["arguments_buffers"] + thunk["results_buffers"]
        ]
        arguments = braces(*(braces(self.memory.address(s), s["size"]) for s in slices))
        groups = [thunk["num_workgroups"][axis] for axis in "xyz"]
        yield call("Launch", symbol, arguments, *([braces(*groups)] if groups != [1, 1, 1] else []))

    def _copy_thunk(self, thunk: Json) -> Iterator[str]:
        source, target = self._buffers(thunk, "src", "dst")
        if source.span(target.major_to_minor) or not target.size:
            yield call("memmove", target.address, source.address, target.size)
            return
        if not source.width:
            raise UnsupportedError(f"a change of layout in {source.dtype.lower()}")
        axes = [braces(source.shape[axis], source.strides[axis]) for axis in target.major_to_minor]
        yield "{"
        yield f"  const Axis axes[] = {braces(*axes)};"
        yield "  " + call(
            "Rearrange", target.address, source.address, source.width, "axes", len(axes)
        )
        yield "}"

    def _call_thunk(self, thunk: Json) -> list[str]:
        return self.sequence(thunk["called_sequence"])

    def _while_thunk(self, thunk: Json) -> list[str]:
        body = indented(self.sequence(thunk["body_sequence"]))
        if (count := thunk.get("trip_count", {})).get("contains_value"):
            return [f"for (int64_t step = 0; step < {count['value']}; ++step) {{", *body, "}"]
        condition = self.sequence(thunk["cond_sequence"])
        condition.append(f"if (!Read<uint8_t>({self.memory.address(thunk['cond_buffer'])})) break;")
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

    def _dot_thunk(self, thunk: Json) -> Iterator[str]:
        lhs, rhs, out = self._buffers(thunk, "lhs", "rhs", "out")
        if not lhs.dtype == rhs.dtype == out.dtype:
            raise UnsupportedError("a product of mixed types")

        def groups(side: str, buffer: Buffer) -> tuple[list[int], list[int], list[int]]:
            batch = thunk["dot_dimensions"][f"{side}_batch_dimensions"]
            summed = thunk["dot_dimensions"][f"{side}_contracting_dimensions"]
            return batch, [i for i in range(len(buffer.shape)) if i not in batch + summed], summed

        (a_batch, a_free, a_summed), (b_batch, b_free, b_summed) = (
            groups("lhs", lhs),
            groups("rhs", rhs),
        )
        axes, rows_end = list(range(len(out.shape))), len(a_batch) + len(a_free)
        a = _spans(lhs, a_batch, a_free, a_summed)
        b = _spans(rhs, b_batch, b_summed, b_free)
        c = _spans(out, axes[: len(a_batch)], axes[len(a_batch) : rows_end], axes[rows_end:])
        strides = [braces(*(stride for _, stride in spans)) for spans in (a, b, c)]
        product = braces(*(size for size, _ in c), a[2][0], *strides)
        element = runtime_type(out, "a product")
        yield call("Dot", "kCpu", element, product, lhs.address, rhs.address, out.address)

    def _convolution_thunk(self, thunk: Json) -> Iterator[str]:
        image, kernel, out = self._buffers(thunk, "input", "kernel", "output")
        numbers, dimensions = thunk["dimension_numbers"], thunk["window"]["dimensions"]
        if (
            out.dtype != "F32"
            or len(dimensions) > 3
            or any(d["window_reversal"] for d in dimensions)
        ):
            raise UnsupportedError(f"this convolution of {out.dtype.lower()}")

        def sizes(buffer: Buffer, *roles: str) -> list[int]:
            axes = np.hstack([numbers[role] for role in roles]).astype(int).tolist()
            _spans(buffer, axes)
            return [buffer.shape[axis] for axis in axes]

        roles = ("batch_dimension", "spatial_dimensions", "feature_dimension")
        batch, *image_sizes, inputs = sizes(image, *(f"input_{role}" for role in roles))
        _, *out_sizes, outputs = sizes(out, *(f"output_{role}" for role in roles))
        sizes(
            kernel, *(f"kernel_{r}" for r in (roles[1], f"input_{roles[2]}", f"output_{roles[2]}"))
        )
        keys = ("size", "stride", "padding_low", "base_dilation", "window_dilation")
        windows = [braces(1, 1, 1, 1, 0, 1, 1)] * (3 - len(dimensions)) + [
            braces(image_size, out_size, *(dimension[key] for key in keys))
            for image_size, out_size, dimension in zip(
                image_sizes, out_sizes, dimensions, strict=True
            )
        ]
        geometry = braces(batch, inputs, outputs, thunk["feature_group_count"], braces(*windows))
        yield call("Convolve", "kCpu", geometry, *(cast("float", b) for b in (image, kernel, out)))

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
            _spans(buffer, list(range(len(buffer.shape))))
        kind = "FftKind::k" + ("Fft", "Ifft", "Rfft", "Irfft")[thunk["fft_type"]]
        batch = math.prod(source.shape[: -len(thunk["fft_length"])])
        lengths = [1, 1, *thunk["fft_length"]][-3:]
        axes = braces(*(braces(n, self.memory.constant(_roots_of_unity(n))) for n in lengths))
        work = self.memory.work(16 * math.prod(lengths) + 48 * max(lengths))
        is_double = source.dtype in ("F64", "C128")
        yield call("Fft", kind, is_double, batch, axes, source.address, target.address, work)

    def _custom_call_thunk(self, thunk: Json) -> list[str]:
        from jax_to_ir.native import custom_calls  # It imports MLIR, which few programs need.

        return custom_calls.statements(self, thunk)


def _spans(buffer: Buffer, *groups: list[int]) -> list[tuple[int, int]]:
    spans = [buffer.span(axes) for axes in groups]
    if None in spans:
        raise UnsupportedError("an operand in this layout")
    return list(filter(None, spans))


def _roots_of_unity(length: int) -> bytes:
    # In long double, so that the host's vector instructions cannot change the rounded result.
    angles = np.arange(length, dtype=np.longdouble) * (-8 * np.arctan(np.longdouble(1)) / length)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float64).tobytes()
