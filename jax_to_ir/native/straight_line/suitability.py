"""Quick tests of what is worth making straight-line code of."""

import math

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import is_symbolic
from jax_to_ir.native.plan import expressions, steps
from jax_to_ir.native.plan.plan import buffers_of
from jax_to_ir.native.settings import Options
from jax_to_ir.native.straight_line import interpreter
from jax_to_ir.native.straight_line.memory import MOST_ELEMENTS

# XLA's loop over rows of this length fills its vectors, and is shorter than straight-line code.
_LONG_ROW, _MANY_ELEMENTS = 64, 256
_MOST_LOOP_ELEMENTS = 20_000
# These hand on or update an array of any size, without touching the rest of it.
_WIRING = ("dynamic-update-slice", "get-tuple-element", "parameter", "tuple", "while")
# That of a conditional whose second branch runs only when a guard of code in lanes fails.
FALLBACK_SCOPE = "unless_guards_held"


def is_fallback(holder: Operation) -> bool:
    """That is too rare to be worth more code."""
    return holder.location.scope.endswith(FALLBACK_SCOPE)


def is_enabled(options: Options) -> bool:
    """Bare metal has more need of its flash than of the speed."""
    return options.settings.choice("straight_line") != "off" and not options.target.is_bare_metal


def suits_step(step: steps.Step) -> bool:
    """The interpreter may still refuse it."""
    if isinstance(step, steps.Loops) and step.fixed_form:
        return _suits(step.fixed_form.operation)
    if any(is_symbolic(*buffer.shape) for buffer in buffers_of(step)):
        return False
    if isinstance(step, steps.CountedLoop):
        return all(map(suits_step, step.body))
    if isinstance(step, steps.Kernel | steps.Matmul):
        return _suits(step.origin.operation)
    return isinstance(step, steps.Copy | steps.Factorization) and is_small(step.origin.operation)


def suits_loop(loop: Operation) -> bool:
    """Whether its body will be straight-line code, which beats XLA's one kernel for the loop."""
    inside = list(loop.walk())
    if any(each.touches_symbolic for each in inside):
        return False
    computed = [each for each in inside if each.opcode not in (*_WIRING, "constant")]
    return sum(math.prod(each.shape) for each in computed) <= _MOST_LOOP_ELEMENTS and all(
        _is_supported(each) and is_small(each) for each in computed
    )


def _suits(operation: Operation) -> bool:
    is_cheap = _updates_in_place(operation) or is_small(operation)
    return is_cheap and all(map(_is_supported, operation.walk()))


def _is_supported(operation: Operation) -> bool:
    if operation.opcode in interpreter.ELEMENTWISE:
        return operation.opcode in expressions.OPCODES.get(operation.operands[-1].dtype, ())
    return operation.opcode in interpreter.OPCODES and operation.dtype in expressions.OPCODES


def _updates_in_place(operation: Operation) -> bool:
    root = operation.computations[0][-1] if operation.opcode == "fusion" else operation
    return root.opcode == "dynamic-update-slice" and is_small(root.operands[1])


def is_small(operation: Operation) -> bool:
    size = math.prod(operation.shape)
    row = operation.shape[operation.major_to_minor[-1]] if operation.shape else 1
    if operation.opcode == "dot":
        size *= math.prod(operation.operands[0].shape[a] for a in operation.dot.lhs_contracting)
        return size <= interpreter.MOST_PRODUCTS and (row < _LONG_ROW or size <= _MANY_ELEMENTS)
    return size <= MOST_ELEMENTS and (row < _LONG_ROW or size <= _MANY_ELEMENTS)
