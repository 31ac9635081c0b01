"""Writes the HLO that replaces a part of a program. cc_consumer/xla/aot/graph_edits.h reads it."""

import dataclasses
import math
from collections.abc import Iterable, Sequence

from jax_to_ir.hlo import runtime_calls
from jax_to_ir.native.graph import views
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digits
from jax_to_ir.native.plan.buffers import Buffer, CallArray, bits_of
from jax_to_ir.native.plan.steps import Step

_STAYS_A_LOOP = "xla_rules_jax_stays_a_loop"


@dataclasses.dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def _listed(numbers: Iterable[object]) -> str:
    return ",".join(map(str, numbers))


def _row_major(dtype: str, shape: Sequence[int]) -> str:
    layout = f"{{{_listed(reversed(range(len(shape))))}}}" if shape else ""
    return f"{dtype}[{_listed(shape)}]{layout}"


def placeholder(index: int | None, dtype: str, shape: Sequence[int]) -> Buffer:
    """For an argument of a call, or with None for its result."""
    size = -(-math.prod(shape) * bits_of(dtype) // 8)
    return Buffer(CallArray(index), 0, size, dtype, tuple(shape), tuple(range(len(shape))))


class Edit:
    """One replacement. It changes nothing until Edits has it."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._read: dict[str, Value] = {}
        self.arguments: list[Value] = []

    def read(self, operation: Operation) -> Value:
        return self.defined(operation.name, operation.dtype, operation.shape)

    def defined(self, name: str, dtype: str, shape: Sequence[int]) -> Value:
        """An instruction of the program, or what an earlier edit gave that name."""
        if name not in self._read:
            text = f'parameter({len(self._read)}), frontend_attributes={{reads="{name}"}}'
            self._read[name] = self.add(dtype, shape, text)
        return self._read[name]

    def define(self, name: str, value: Value) -> Value:
        """For later edits to read."""
        self.lines[int(value.name.rpartition(".")[2])] += (
            f', frontend_attributes={{defines="{name}"}}'
        )
        return value

    def add(self, dtype: str, shape: Sequence[int], text: str) -> Value:
        name = f"fused.{len(self.lines)}"
        self.lines.append(f"{name} = {_row_major(dtype, shape)} {text}")
        return Value(name, dtype, tuple(shape))

    def apply(self, opcode: str, value: Value, dtype: str | None = None) -> Value:
        return self.add(dtype or value.dtype, value.shape, f"{opcode}({value.name})")

    def together(self, *values: Value) -> list[Value]:
        """The same values, none of which is ready until all are."""
        shapes = f"({_listed(_row_major(value.dtype, value.shape) for value in values)})"
        both, ready = (f"fused.{len(self.lines) + i}" for i in range(2))
        self.lines.append(f"{both} = {shapes} tuple({_listed(value.name for value in values)})")
        self.lines.append(f"{ready} = {shapes} opt-barrier({both})")
        return [
            self.add(value.dtype, value.shape, f"get-tuple-element({ready}), index={index}")
            for index, value in enumerate(values)
        ]

    def converted(self, value: Value, dtype: str) -> Value:
        return value if value.dtype == dtype else self.apply("convert", value, dtype)

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        if value.shape == tuple(shape):
            return value
        return self.add(value.dtype, shape, f"reshape({value.name})")

    def rearranged(self, value: Value, digits: Digits) -> Value:
        """The elements of `value` at those places, with an axis for each digit."""
        kept = [digit for digit in digits if digit.stride]
        in_memory = sorted(kept, key=lambda digit: -digit.stride)
        if kept != in_memory:
            value = self.reshaped(value, [digit.size for digit in in_memory])
            order = _listed(map(in_memory.index, kept))
            text = f"transpose({value.name}), dimensions={{{order}}}"
            value = self.add(value.dtype, [digit.size for digit in kept], text)
        if len(kept) == len(digits):
            return value
        value = self.reshaped(value, [digit.size for digit in kept])
        axes = _listed(axis for axis, digit in enumerate(digits) if digit.stride)
        text = f"broadcast({value.name}), dimensions={{{axes}}}"
        return self.add(value.dtype, [digit.size for digit in digits], text)

    def argument(self, value: Value) -> Buffer:
        """Passes it to the call."""
        if value not in self.arguments:
            self.arguments.append(value)
        return placeholder(self.arguments.index(value), value.dtype, value.shape)


class Edits:
    def __init__(self) -> None:
        self._computations: list[list[str]] = []
        # The step for each call, by the number in its target. Its buffers are placeholders.
        self.steps: list[Step] = []

    def replace_by_call(
        self, edit: Edit, root: Operation, order: Digits, step: Step, call: runtime_calls.FusedCall
    ) -> None:
        """The call gives an f32 array in which `order` finds the elements of `root`."""
        shape = root.shape if len(order) < 2 else [views.size_of(order)]
        result = self.call(edit, step, call, "f32", shape)
        edit.converted(edit.reshaped(edit.rearranged(result, order), root.shape), root.dtype)
        self.replace(edit, root, step.origin.operation)

    def call(
        self,
        edit: Edit,
        step: Step,
        call: runtime_calls.FusedCall,
        dtype: str,
        shape: Sequence[int],
        overwritten: int | None = None,
    ) -> Value:
        """With the edit's arguments, of which the result may be `overwritten` in place."""
        target = dataclasses.replace(call, number=len(self.steps)).target
        self.steps.append(step)
        names = _listed(value.name for value in edit.arguments)
        layouts = _listed(_row_major(value.dtype, value.shape) for value in edit.arguments)
        text = f'custom-call({names}), custom_call_target="{target}", '
        if overwritten is None:
            text += f"operand_layout_constraints={{{layouts}}}"
        else:  # With constraints too, XLA would copy that argument. Its default is row-major.
            text += f"output_to_operand_aliasing={{{{}}: ({overwritten}, {{}})}}"
        text += ", api_version=API_VERSION_TYPED_FFI"
        return edit.add(dtype, shape, text)

    def replace(self, edit: Edit, root: Operation, origin: Operation, among: str = "all") -> None:
        """By the last value of `edit`. graph_edits.h explains `among`."""
        self._finish(edit, replaces=root.name, origin=origin.name, among=among)

    def replace_output(self, edit: Edit, index: int, value: Operation) -> None:
        """Other readers of `value`, which is that output of the program, keep it."""
        self._finish(edit, replaces=value.name, origin=value.name, output=str(index))

    def _finish(self, edit: Edit, **attributes: str) -> None:
        listed = _listed(f'{name}="{value}"' for name, value in attributes.items())
        root = f"ROOT {edit.lines[-1]}, frontend_attributes={{{listed}}}"
        self._computations.append([*edit.lines[:-1], root])

    def keep_as_loop(self, loop: Operation) -> None:
        attributes = f'frontend_attributes={{reads="{loop.name}",{_STAYS_A_LOOP}=""}}'
        self._computations.append([f"ROOT loop = () parameter(0), {attributes}"])

    def to_text(self) -> str:
        """It is empty if there is no edit."""
        if not self._computations:
            return ""
        lines = ["HloModule edits"]
        for number, computation in enumerate(self._computations):
            lines += [f"edit{number} {{", *computation, "}"]
        return "\n".join([*lines, "ENTRY nothing { ROOT nothing = () tuple() }", ""])
