"""What we change about XLA's kernels after it has chosen them."""

import math

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.signature.dtypes import bits_of

# The attributes of a loop that must not become one kernel.
STAYS_A_LOOP = {"frontend_attributes": {"map": {"rules_jax_stays_a_loop": "true"}}}

# In operations on elements, about 8 microseconds' worth.
_LEAST_WORK_TO_SPLIT = 200_000
_SLOW = ("cosine", "erf", "exponential", "log", "power", "sine", "tanh")
_UNSPLIT = ("dot", "dynamic-update-slice", "scatter")


def stays_a_loop(call: Operation) -> bool:
    """Whether XLA made this call to have one kernel for a loop that asks for the opposite."""
    inside = call.computations[0] if call.opcode == "call" else ()
    return any(STAYS_A_LOOP.items() <= each.attributes.items() for each in inside)


def partitions(graph: Graph, threads: int) -> dict[Operation, list[int]]:
    """For each large kernel, into how many parts its outer axes are cut, the outermost first."""
    found, pending = {}, list(graph.entry) if threads > 1 else []
    while pending:
        operation = pending.pop()
        if operation.opcode in ("conditional", "while") or stays_a_loop(operation):
            pending += [inner for body in operation.computations for inner in body]
        elif _work(operation) >= _LEAST_WORK_TO_SPLIT:
            found[operation] = _cut([operation.shape[a] for a in operation.major_to_minor], threads)
    return found


def _work(kernel: Operation) -> int:
    """It is zero for a kernel that cannot be split."""
    if kernel.attributes.get("fusion_kind") != "kLoop" or not kernel.shape:
        return 0
    opcodes = [inner.opcode for inner in kernel.computations[0]]
    if bits_of(kernel.dtype) < 8 or set(_UNSPLIT).intersection(opcodes):
        return 0
    each = sum(16 if o in _SLOW else o not in ("broadcast", "constant") for o in opcodes)
    return each * kernel.size


def _cut(sizes: list[int], threads: int) -> list[int]:
    counts: list[int] = []
    for size in sizes:
        if (left := threads // math.prod(counts)) > 1:
            counts.append(min(size, left))
    return counts
