"""Which memory holds something that a later step may read."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence

from jax_to_ir.native.plan import expressions, steps
from jax_to_ir.native.plan.buffers import Allocation, Buffer
from jax_to_ir.native.plan.plan import buffers_of
from jax_to_ir.signature.dtypes import bits_of

# Only where each lies matters.
Live = frozenset[Buffer]
# Takes a sequence, and what is live after it.
Rewrite = Callable[[Sequence[steps.Step], Live], tuple[steps.Step, ...]]


def as_live(buffers: Iterable[Buffer]) -> Live:
    return frozenset(
        Buffer(b.storage, b.offset, b.size) for b in buffers if isinstance(b.storage, Allocation)
    )


def before(sequence: Sequence[steps.Step], after: Live) -> Live:
    for step in reversed(sequence):
        after = _before_step(step, after)
    return after


def around_loop(loop: steps.CountedLoop | steps.WhileLoop, after: Live) -> Live:
    """What may be live at the start or the end of its body or its condition."""
    if isinstance(loop, steps.CountedLoop):
        return after | before(loop.body, frozenset())
    each_time = before(loop.body, frozenset()) | before(loop.condition, frozenset())
    return after | each_time | as_live([loop.predicate])


def map_inside(step: steps.Step, after: Live, rewrite: Rewrite) -> steps.Step:
    """Rewrites the sequences of a loop or a conditional."""
    if isinstance(step, steps.Conditional):
        return dataclasses.replace(step, branches=tuple(rewrite(b, after) for b in step.branches))
    if not isinstance(step, steps.CountedLoop | steps.WhileLoop):
        return step
    after = around_loop(step, after)
    if isinstance(step, steps.WhileLoop):
        step = dataclasses.replace(step, condition=rewrite(step.condition, after))
    return dataclasses.replace(step, body=rewrite(step.body, after))


def _before_step(step: steps.Step, after: Live) -> Live:
    read: Sequence[Buffer]
    match step:
        case steps.CountedLoop() | steps.WhileLoop():
            return around_loop(step, after)
        case steps.Conditional():
            return as_live([step.selector]).union(
                *(before(branch, after) for branch in step.branches)
            )
        # The kernel of a whole loop may leave a result as it was.
        case steps.Kernel() if step.origin.operation.opcode != "call":
            read, written = step.arguments, step.results
        case steps.Loops():
            read, written = step.arguments, step.results
        case steps.StraightLine():
            read, written = _loaded(step), _wholly_stored(step)
            read = [*read, *before(step.fallback, frozenset())]
        case steps.Copy():
            read, written = [step.source], (step.result,)
        case steps.Gemm() | steps.Attention() | steps.Softmax() | steps.Reduce() | steps.Pool():
            read, written = [b for b in buffers_of(step) if b is not step.result], (step.result,)
        case _:
            read, written = buffers_of(step), ()
    kept = (live for live in after if not any(buffer.covers(live) for buffer in written))
    return as_live(read).union(kept)


def _loaded(step: steps.StraightLine) -> list[Buffer]:
    code = step.code
    nodes = expressions.in_order([*code.early_stores, *code.guards, *code.late_stores])
    return [step.buffers[node.detail.buffer] for node in nodes if node.opcode == "load"]


def _wholly_stored(step: steps.StraightLine) -> tuple[Buffer, ...]:
    stored = [set[int]() for _ in step.buffers]
    for store in (*step.code.early_stores, *step.code.late_stores):
        if len(store.operands) == 1:  # Otherwise its place is not known yet.
            start, size = store.detail.offset, store.lanes * bits_of(store.dtype) // 8
            stored[store.detail.buffer].update(range(start, start + size))
    return tuple(b for b, each in zip(step.buffers, stored, strict=True) if len(each) == b.size)
