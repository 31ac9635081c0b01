"""Fuses the elementwise kernel that follows a matmul or a convolution into its microkernel."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.operations import Operation
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Convolution, Epilogue, Gemm, Kernel, Matmul, Step


@dataclasses.dataclass(frozen=True)
class BiasAndActivation(Epilogue):
    """The fields of the runtime's Epilogue, in its order. The emitter writes whatever is here."""

    # One for each column.
    bias: Buffer | None = None
    relu: bool = False


def fuse_epilogues(plan: Plan) -> Plan:
    return plan.map_sequences(_fuse_neighbours)


def _fuse_neighbours(steps: Sequence[Step]) -> list[Step]:
    kept: list[Step] = []
    for step in steps:
        last = kept[-1] if kept and not kept[-1].fused else None
        if isinstance(last, Gemm) and isinstance(step, Kernel) and (fused := _fuse(last, step)):
            kept[-1] = fused
        else:
            kept.append(step)
    return kept


def _fuse(gemm: Gemm, kernel: Kernel) -> Gemm | None:
    columns = _contiguous_columns(gemm)
    found = None if columns is None else _match(kernel, columns)
    if not found:
        return None
    source, epilogue = found
    (result,) = kernel.results
    if not source.starts_at(gemm.result) or not source.size == result.size == gemm.result.size:
        return None
    # XLA can give the kernel's result the memory of an operand, which is dead by then.
    if any(result.overlaps(buffer) for buffer in _read_while_writing(gemm, epilogue)):
        return None
    operation = gemm.origin.operation
    has_no_other_reader = operation.uses == 1 and operation in kernel.origin.operation.operands
    if not result.starts_at(gemm.result) and not has_no_other_reader:
        return None
    moved = dataclasses.replace(gemm.result, storage=result.storage, offset=result.offset)
    return dataclasses.replace(gemm, result=moved, epilogue=epilogue, fused=(kernel.origin,))


def _contiguous_columns(gemm: Gemm) -> int | None:
    """How many columns the result has, if the GEMM takes an epilogue."""
    if gemm.result.dtype != "f32":
        return None
    if isinstance(gemm, Convolution):
        return gemm.windows.output_channels
    return gemm.shape.n if isinstance(gemm, Matmul) and gemm.shape.result.column == 1 else None


def _read_while_writing(gemm: Gemm, epilogue: Epilogue) -> list[Buffer]:
    # Once an image has been copied with its padding, the result may overwrite it.
    is_copied = (
        isinstance(gemm, Convolution) and gemm.windows.needs_padding and not gemm.skips_padding
    )
    operands = [gemm.rhs] if is_copied else [gemm.lhs, gemm.rhs]
    return operands + [field for field in vars(epilogue).values() if isinstance(field, Buffer)]


def _match(kernel: Kernel, columns: int) -> tuple[Buffer, BiasAndActivation] | None:
    """The buffer that `kernel` applies an epilogue to, if that is all that it does."""
    fusion = kernel.origin.operation
    if fusion.opcode != "fusion" or len(kernel.arguments) != len(fusion.operands):
        return None
    (body,) = fusion.computations
    if not all(operation.is_row_major_f32 for operation in body):
        return None

    # Operations are peeled off the root, so the last one that runs comes first.
    value, epilogue = _before_reshapes(body[-1]), BiasAndActivation()
    if (maximum := _with_broadcast(value, "maximum")) and _is_scalar(maximum[1], 0.0):
        value, epilogue = maximum[0], dataclasses.replace(epilogue, relu=True)
    if add := _with_broadcast(value, "add"):
        row, last_axis = add[1].operands[0], len(value.shape) - 1
        if row.parameter is None or add[1].dimensions != (last_axis,) or value.shape[-1] != columns:
            return None
        value, epilogue = (
            add[0],
            dataclasses.replace(epilogue, bias=kernel.arguments[row.parameter]),
        )

    if value.parameter is None or epilogue == BiasAndActivation():
        return None
    return kernel.arguments[value.parameter], epilogue


def _before_reshapes(operation: Operation) -> Operation:
    while operation.opcode in ("bitcast", "reshape"):
        operation = operation.operands[0]
    return operation


def _with_broadcast(operation: Operation, opcode: str) -> tuple[Operation, Operation] | None:
    """The operands of an `opcode`, if one is a broadcast, which then comes second."""
    if operation.opcode != opcode:
        return None
    other, broadcast = sorted(operation.operands, key=lambda o: o.opcode == "broadcast")
    return (_before_reshapes(other), broadcast) if broadcast.opcode == "broadcast" else None


def _is_scalar(broadcast: Operation, value: float) -> bool:
    """Whether it spreads that constant. The sign of a zero counts."""
    scalar = broadcast.operands[0].f32_scalar
    return scalar == value and math.copysign(1, scalar) == math.copysign(1, value)
