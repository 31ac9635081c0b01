"""What straight-line code would replace costs, roughly in instructions, as vectorize.py counts."""

import math

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import MOVES
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import expressions, steps
from jax_to_ir.native.plan.steps import Step
from jax_to_ir.native.straight_line import batch_axes, interpreter, vectorize
from jax_to_ir.native.straight_line.memory import MOST_ELEMENTS

# The call of a kernel and the set-up of its loops.
_CALL_COST = 30


def of_step(step: Step, lanes: int) -> float:
    match step:
        case steps.Factorization():
            return 4 * _CALL_COST + 3 * step.arguments[0].shape[-1] * math.prod(
                step.results[0].shape
            )
        case steps.Kernel():
            return _CALL_COST + sum(
                _of_operation(each, lanes) for each in step.origin.operation.walk()
            )
        case steps.Loops(fixed_form=steps.FixedForm() as form):
            return _CALL_COST + (form.arguments[1] if form.is_update else form.result).size / 16
        case steps.Matmul():
            return 8 * _CALL_COST + _of_operation(step.origin.operation, lanes)
        case steps.Copy():
            return 2 + step.result.size / 16
    return 2


def _of_operation(operation: Operation, lanes: int) -> float:
    """XLA's kernels fill their vectors only along long rows."""
    size = math.prod(operation.shape)
    row = operation.shape[operation.major_to_minor[-1]] if operation.shape else 1
    at_once = lanes if row >= 2 * lanes else min(row, 2)
    if operation.opcode == "dot":
        terms = math.prod(operation.operands[0].shape[a] for a in operation.dot.lhs_contracting)
        return 2 * size * terms / max(at_once, 1)
    if operation.opcode == "reduce":
        return math.prod(operation.operands[0].shape)
    if operation.opcode in interpreter.ELEMENTWISE:
        is_libm = vectorize.calls_libm(operation.opcode, operation.dtype)
        return (
            vectorize.cost_of_opcode(operation.opcode, operation.dtype)
            * size
            / (1 if is_libm else max(at_once, 1))
        )
    is_touched = operation.opcode in ("concatenate", "fusion", "gather", "pad")
    return min(size, MOST_ELEMENTS) / max(at_once, 1) if is_touched else 0


def of_batched(operation: Operation, lanes: int) -> float:
    """Of an operation of the graph, before XLA has fused it with others."""
    if batch_axes.routine_of(operation):
        *batch, _, columns = operation.operands[0].shape
        elements = math.prod(batch_axes.shape_of(operation))
        return _CALL_COST * math.prod(batch) + 3 * columns * elements
    if operation.opcode in ("concatenate", "gather", "pad", "scatter"):
        return operation.size * (0.5 if operation.opcode in ("concatenate", "pad") else 2)
    if operation.opcode == "dot" and not operation.dot.lhs_batch and operation.shape[-1] >= 8:
        return 2 * in_lanes(operation, lanes)  # The microkernels take it.
    is_wide = operation.dtype == "f32" and operation.opcode in expressions.WIDE_OPCODES
    if is_wide and len(operation.shape) > 1 and operation.shape[-1] >= lanes:
        # Our own loops take it, along its rows.
        return vectorize.VECTOR_FUNCTION_COST * operation.size / lanes
    squeezed = build.row_major(operation.dtype, [size for size in operation.shape if size > 1])
    as_fused = operation.but(**squeezed._asdict())
    return 0 if operation.opcode in MOVES else _of_operation(as_fused, lanes)


def in_lanes(operation: Operation, lanes: int) -> float:
    """If none of its work turns out to be needless."""
    if operation.opcode == "dot":
        terms = math.prod(operation.operands[0].shape[a] for a in operation.dot.lhs_contracting)
        return operation.size * terms / lanes
    return operation.size / lanes if operation.opcode in interpreter.ELEMENTWISE else 0
