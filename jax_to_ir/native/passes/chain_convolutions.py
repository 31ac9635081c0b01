"""Runs a depthwise convolution together with its neighbours, so that their results stay cached."""

import dataclasses
from collections.abc import Sequence

from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.passes import liveness
from jax_to_ir.native.passes.liveness import Live
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.plan import Plan, buffers_of
from jax_to_ir.native.plan.steps import Convolution, ConvolutionChain, Step
from jax_to_ir.native.plan.summation import LONGEST_PLAIN_WINDOW

# A smaller array stays in the second-level cache anyway.
_LEAST_BYTES = 256 << 10
# Each line reads all the weights, so it must be long enough, and they must stay in that cache.
_LEAST_PIXELS, _MOST_WEIGHT_BYTES = 12, 128 << 10


def chain_convolutions(plan: Plan) -> Plan:
    if plan.options.target.is_bare_metal:
        return plan
    entry_points = (
        dataclasses.replace(entry, steps=_in_sequence(entry.steps, liveness.as_live(entry.results)))
        for entry in plan.entry_points
    )
    return dataclasses.replace(plan, entry_points=tuple(entry_points))


def _in_sequence(sequence: Sequence[Step], live: Live) -> tuple[Step, ...]:
    """It goes backwards, so a pointwise convolution between two depthwise ones joins the second."""
    pending, backwards = list(sequence), list[Step]()
    while pending:
        links = _as_chain(pending[-3:], live) or _as_chain(pending[-2:], live)
        if links:
            first, *others = (link.origin for link in links)
            backwards.append(ConvolutionChain(origin=first, fused=tuple(others), links=links))
        else:
            backwards.append(liveness.map_inside(pending[-1], live, _in_sequence))
        for _ in range(len(links) or 1):
            live = liveness.before([pending.pop()], live)
    return tuple(reversed(backwards))


def _as_chain(sequence: Sequence[Step], live: Live) -> tuple[Convolution, ...]:
    links = tuple(step for step in sequence if isinstance(step, Convolution))
    if len(links) != len(sequence) or len(links) < 2:
        return ()
    producer, depthwise, *consumers = links
    is_faster = (
        depthwise.algorithm == "sliding"
        and len(depthwise.windows.windows) == 2
        and depthwise.lhs.size >= _LEAST_BYTES
        and all(link.elements is None for link in links)
        and all(map(_runs_by_lines, (producer, *consumers)))
        and all(map(_is_pointwise, consumers))
    )
    return links if is_faster and _passes_lines_on(links, live) else ()


def _runs_by_lines(step: Convolution) -> bool:
    return (
        step.algorithm == "direct"
        and step.is_packed
        and not step.narrow
        and step.windows.groups == 1
        and len(step.windows.windows) == 2
        and most(step.windows.windows[-1].output) >= _LEAST_PIXELS
        and 0 < step.shape.k <= LONGEST_PLAIN_WINDOW
        and step.rhs.size <= _MOST_WEIGHT_BYTES
    )


def _is_pointwise(step: Convolution) -> bool:
    return all(
        w.size == w.stride == 1 and w.output == w.input and not w.needs_padding
        for w in step.windows.windows
    )


def _passes_lines_on(links: Sequence[Convolution], live: Live) -> bool:
    """Whether each result is only the next image, and the last overwrites nothing too early."""
    *earlier, last = links
    if any(_overlaps(last.result, _other_inputs(link)) for link in earlier):
        return False
    for writer, reader in reversed(list(zip(links, links[1:], strict=False))):
        made, read = writer.windows, reader.windows
        sizes = (made.batch, *(w.output for w in made.windows), made.output_channels)
        if (
            not writer.result.starts_at(reader.lhs)
            or sizes != (read.batch, *(w.input for w in read.windows), read.input_channels)
            or _overlaps(writer.result, [*live, *_other_inputs(reader)])
        ):
            return False
        live = liveness.before([reader], live)
    return True


def _other_inputs(step: Convolution) -> list[Buffer]:
    return buffers_of((step.rhs, step.epilogue))


def _overlaps(buffer: Buffer, others: Sequence[Buffer]) -> bool:
    return any(map(buffer.overlaps, others))
