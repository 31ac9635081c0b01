"""Replaces XLA's kernel for a large transpose with the runtime's faster copy."""

import dataclasses

from jax_to_ir.native.graph import views
from jax_to_ir.native.graph.analysis import PERMUTATIONS, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Copy, Kernel, Step

_ONLY_MOVE = ("bitcast", "copy", "parameter", *PERMUTATIONS)
# The runtime takes tiles of four-byte elements, on one thread.
_WIDTH, _LEAST_SIDE = 4, 16


def route_transposes(plan: Plan) -> Plan:
    return plan.map_steps(Kernel, _route)


def _route(kernel: Kernel) -> Step:
    fusion, arrays = kernel.origin.operation, kernel.arguments + kernel.results
    if fusion.opcode != "fusion" or any(o.opcode not in _ONLY_MOVE for o in fusion.computations[0]):
        return kernel
    if [array.width for array in arrays] != [_WIDTH] * 2 or kernel.workgroups != (1, 1, 1):
        return kernel
    source, result = arrays
    try:
        digits = _in_memory(fusion.computations[0][-1]) if result.size else ()
    except IrregularError:
        return kernel
    rows = [digit.size for digit in digits[:-1] if digit.stride == 1]
    if not rows or min(*rows, digits[-1].size) < _LEAST_SIDE or source.overlaps(result):
        return kernel
    shape, axes = tuple(digit.size for digit in digits), range(len(digits))
    by_stride = tuple(sorted(axes, key=lambda axis: -digits[axis].stride))
    return Copy(
        origin=kernel.origin,
        source=dataclasses.replace(source, shape=shape, major_to_minor=by_stride),
        result=dataclasses.replace(result, shape=shape, major_to_minor=tuple(axes)),
    )


def _in_memory(value: Operation) -> Digits:
    """Where each of its elements is in the parameter, in the order in which it stores them."""
    if value.opcode == "parameter":
        return views.dense(value.size)
    (operand,) = value.operands
    digits, stored = _in_memory(operand), operand.major_to_minor
    if value.opcode == "bitcast":
        return digits
    sizes = [operand.shape[axis] for axis in stored]
    digits = views.transposed(digits, sizes, sorted(range(len(sizes)), key=stored.__getitem__))
    digits = digits if value.opcode == "copy" else moved(value, digits)
    return views.transposed(digits, value.shape, value.major_to_minor)
