"""Bounds the stack that a call uses on bare metal, where nothing catches an overflow."""

from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import Plan, is_control_flow

# emit/parts.py splits longer code.
MOST_STEPS_IN_A_FUNCTION = 32

# The user's compiler lays out these frames, so they are allowances and not counts. The tests on
# Cortex-M4 measure what each call really uses, and fail if it is more than the bound.

# A function's frame may hold the arguments of all of its steps at once.
_ENTRY_BYTES = 512
_KERNEL_STEP_BYTES, _KERNEL_ARGUMENT_BYTES = 40, 16
_RUNTIME_STEP_BYTES = 384
_SORT_OPERAND_BYTES = 8
# Checking that buffers do not overlap sorts the outputs.
_OUTPUT_BYTES, _OVERLAP_CHECK_BYTES = 8, 1280

# The runtime's kernels. Those that halve their work recurse up to 32 times.
_BLOCKED_BYTES = 8192
_RECURSIVE_BYTES = 8192
_PLAIN_BYTES = 2048


def bound(plan: Plan, kernel_bytes: int, frames: int) -> int:
    """`kernel_bytes` is the most that a compiled kernel uses, and `frames` is how deep the
    generated functions nest."""
    called = [step for step in plan.steps() if not is_control_flow(step)]
    largest = sorted(map(_argument_bytes, called))[-frames * MOST_STEPS_IN_A_FUNCTION :]
    entry = frames * _ENTRY_BYTES + sum(largest)
    entry += _OUTPUT_BYTES * max(len(each.outputs) for each in plan.entry_points)
    return entry + max([_OVERLAP_CHECK_BYTES, *(_callee_bytes(s, kernel_bytes) for s in called)])


def _argument_bytes(step: steps.Step) -> int:
    match step:
        case steps.Attention() | steps.Convolution() | steps.Fft():
            return 2 * _RUNTIME_STEP_BYTES
        case steps.Print():
            return _RUNTIME_STEP_BYTES + _KERNEL_ARGUMENT_BYTES * len(step.values)
        case steps.Kernel() | steps.Loops():
            return _KERNEL_STEP_BYTES + _KERNEL_ARGUMENT_BYTES * len(step.arguments + step.results)
        case steps.RadixSort():
            return _RUNTIME_STEP_BYTES + 2 * _SORT_OPERAND_BYTES * len(step.operands)
        case steps.Sort():
            return _RUNTIME_STEP_BYTES + _SORT_OPERAND_BYTES * len(step.operands)
        case steps.Copy() if not step.changes_layout:
            return 0
    return _RUNTIME_STEP_BYTES


def _callee_bytes(step: steps.Step, kernel_bytes: int) -> int:
    match step:
        case steps.Kernel() | steps.Loops():
            return kernel_bytes
        case steps.Sort():
            return _RECURSIVE_BYTES + kernel_bytes
        case steps.Factorization(is_blocked=True):
            return _RECURSIVE_BYTES + _BLOCKED_BYTES
        case steps.Gemm() | steps.Pool() | steps.Attention():
            return _BLOCKED_BYTES
        case steps.Copy() if not step.changes_layout:
            return 0
        case steps.Copy() | steps.Zero() | steps.TopK():
            return _PLAIN_BYTES
    return _RECURSIVE_BYTES
