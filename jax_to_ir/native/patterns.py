"""Recognizes kernels of XLA's that the runtime does better itself."""

import dataclasses
import math

from jax_to_ir.hlo.module import Instruction, Module
from jax_to_ir.native.memory import Buffer
from jax_to_ir.native.plan import windows
from jax_to_ir.native.plan.windows import Window

_POOLS = {"add": ("kSum", 0.0), "maximum": ("kMax", -math.inf), "minimum": ("kMin", math.inf)}


@dataclasses.dataclass(frozen=True)
class Epilogue:
    """max(x + bias, 0), or either half. Each number is that of one of the fusion's operands."""

    product: int
    bias: int | None
    rectifies: bool


def epilogue(module: Module, fusion: Instruction, columns: int) -> Epilogue | None:
    """If `fusion` is one, over an f32 array with that many columns."""
    if fusion.opcode != "fusion":
        return None
    (body,) = module.called(fusion)
    if not all(map(_is_row_major_f32, body.instructions)):
        return None
    value, bias = _unreshaped(body.root), None
    rectified = _split(value, "maximum")
    rectifies = False
    if rectified and rectified[1].operands[0].text.endswith("f32[] constant(0)"):
        value, rectifies = rectified[0], True
    if added := _split(value, "add"):
        row, shape = added[1].operands[0], value.arrays[0].shape
        if (
            row.opcode != "parameter"
            or added[1].numbers("dimensions") != [len(shape) - 1]
            or shape[-1] != columns
        ):
            return None
        value, bias = added[0], int(row.literal)
    if value.opcode != "parameter" or (bias is None and not rectifies):
        return None
    return Epilogue(int(value.literal), bias, rectifies)


def wrapped(module: Module, fusion: Instruction, opcode: str) -> Instruction | None:
    """The operation, if `fusion` does nothing but apply that to its two operands in order."""
    body = module.called(fusion)[0].instructions if fusion.opcode == "fusion" else []
    if [i.opcode for i in body] != ["parameter", "parameter", opcode]:
        return None
    return body[-1] if [o.literal for o in body[-1].operands] == ["0", "1"] else None


def pool(
    module: Module, fusion: Instruction, buffers: list[Buffer]
) -> tuple[str, list[Window]] | None:
    """The kind and the spatial windows, if `fusion` only pools [batch, spatial..., channels]."""
    operation = wrapped(module, fusion, "reduce-window")
    if not operation or len(buffers) != 3:
        return None
    image, start, out = buffers
    (reducer,) = module.called(operation)
    if (
        reducer.root.opcode not in _POOLS
        or len(reducer.instructions) != 3
        or len(set(reducer.root.operands)) != 2
    ):
        return None
    kind, identity = _POOLS[reducer.root.opcode]
    is_plain = all(map(_is_row_major_f32, [operation, *operation.operands]))
    if not is_plain or not start.content or memoryview(start.content).cast("f")[0] != identity:
        return None
    if not (3 <= len(image.shape) <= 5 and image.shape[-1] >= 8 and out.size):
        return None
    axes = windows.read(operation, image.shape, out.shape)
    if not axes or any(w != Window(w.input, w.input) for w in (axes[0], axes[-1])):
        return None
    return kind, axes[1:-1]


def _is_row_major_f32(instruction: Instruction) -> bool:
    axes = ",".join(map(str, reversed(range(len(instruction.arrays[0].shape)))))
    shape = f"{instruction.arrays[0]}{{{axes}}}" if axes else instruction.arrays[0]
    return instruction.arrays[0].dtype == "f32" and f" = {shape} " in instruction.text


def _unreshaped(instruction: Instruction) -> Instruction:
    while instruction.opcode in ("bitcast", "reshape"):
        instruction = instruction.operands[0]
    return instruction


def _split(instruction: Instruction, opcode: str) -> tuple[Instruction, Instruction] | None:
    """The operands of `opcode`, if one is a broadcast, which then comes second."""
    if instruction.opcode != opcode:
        return None
    other, broadcast = sorted(
        instruction.operands, key=lambda operand: operand.opcode == "broadcast"
    )
    return (_unreshaped(other), broadcast) if broadcast.opcode == "broadcast" else None
