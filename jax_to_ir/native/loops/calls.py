"""Replaces operations with calls of the nests that compute them."""

import dataclasses
import math
from collections.abc import Callable, Container, Mapping

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build, sizes, slices
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import replaced
from jax_to_ir.native.loops import accumulators, arithmetic, grouping, rows, schedule
from jax_to_ir.native.loops.elements import StraddleError
from jax_to_ir.native.loops.nests import UPDATES, Nests
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.loops import Nest
from jax_to_ir.native.settings import Options

# As traces and reports name them.
_NAMES = {"reduce": "reduce", "reduce-window": "cumulative", "scatter": "scatter"}
_LEAST_NANOSECONDS_TO_SHARE = 8000


def to_calls(
    graph: Graph,
    is_ours: Callable[[Operation], bool],
    calls: RuntimeCalls,
    options: Options,
    reads_sizes: bool = True,
    replaces: Mapping[Operation, Operation] = {},
) -> Graph:
    """`replaces` has, for a result, the value whose memory it should end up in."""
    stored: set[Operation] = set()
    while True:
        groups, drafts, count = grouping.find(graph, is_ours, stored), {}, len(stored)
        for root in groups.roots[::-1]:
            try:
                drafts[root] = _draft(root, groups.fused, replaces.get(root), options)
            except StraddleError as error:
                stored.add(error.array)
        if len(stored) == count:
            replacements = {root: _call(root, *each, calls, options, reads_sizes) for root, each in drafts.items()}
            return Graph(replaced(graph.entry, replacements))


def _draft(
    root: Operation, fused: Container[Operation], old: Operation | None, options: Options
) -> tuple[list[Nest], Arguments, dict[int, int]]:
    """Its nests, what they read, and the argument that its result overwrites, if there is one."""
    arguments, overwritten = Arguments(), {}
    builder = Nests(root, fused, arguments)
    nests = builder.all()
    if nests[0].accumulators:
        plain = schedule.scheduled(nests[0], options.target, may_be_shared=False)
        builder.summation = accumulators.summation_for(root, plain, options.target)
        nests = builder.all()
    if root.opcode in UPDATES:
        target = slices.before_reshapes(root.operands[0])
        if (
            target in fused
            or target in arguments.values
            or target.size != root.size
            or arithmetic.of_constant(target)
        ):
            nests = builder.of_first_operand() + nests
        else:
            overwritten[0] = len(arguments.values)
            arguments.add(target)
    elif old and old in arguments.values and (old.dtype, old.size) == (root.dtype, root.size):
        number = arguments.values.index(old)
        if all(_reads_where_it_stores(nest, number) for nest in nests) and root.opcode != "pad":
            overwritten[0] = number
            nests = [dataclasses.replace(nest, is_in_place=True) for nest in nests]
    return nests, arguments, overwritten


def _reads_where_it_stores(nest: Nest, buffer: int) -> bool:
    loads = (node.detail for node in nest.nodes if node.opcode == "load")
    place = nest.stores[0].detail.place
    return not nest.accumulators and all(a.place == place for a in loads if a.buffer == buffer)


def _call(
    root: Operation,
    nests: list[Nest],
    arguments: Arguments,
    overwritten: dict[int, int],
    calls: RuntimeCalls,
    options: Options,
    reads_sizes: bool,
) -> Operation:
    time = sum(map(schedule.nanoseconds, nests))
    are_apart = len(nests) == 1 or root.opcode not in ("pad", *UPDATES)
    is_shared = (
        options.threads > 1 and are_apart and sizes.most(time) >= _LEAST_NANOSECONDS_TO_SHARE
    )
    nests = [schedule.scheduled(each, options.target, is_shared) for each in nests]
    wider = options.wider_target
    widened = tuple(schedule.widened(each, wider.vector_bytes // 4) for each in nests if wider)
    types = root.elements or (root.type,)
    # Flat arrays have no layout, which XLA lets a call state only if it overwrites nothing.
    results = [placeholder(t.dtype, [math.prod(t.shape)], i) for i, t in enumerate(types)]
    step = steps.Loops(
        origin=steps.Origin(root),
        nests=tuple(nests),
        wider_nests=widened,
        reads_sizes=reads_sizes,
        arguments=tuple(map(arguments.add, list(arguments.values))),
        results=tuple(results),
        fixed_form=rows.at_fixed_size(root, arguments, results[0]) if len(nests) == 1 else None,
        nanoseconds=time if is_shared and all(each.shared for each in nests) else None,
    )
    arguments.values = [build.reshaped(each, [each.size]) for each in arguments.values]
    values = calls.add_with_results(step, _described(root, nests), arguments, results, overwritten)
    arrays = [build.reshaped(value, each.shape) for value, each in zip(values, types, strict=True)]
    return build.tuple_of(*arrays) if root.elements else arrays[0]


def _described(root: Operation, nests: list[Nest]) -> RuntimeCall:
    flops = slow = 0
    for nest in nests:
        opcodes = [n.opcode for n in nest.nodes if n.dtype[0] == "f" and len(n.operands) > 0]
        slow += schedule.trips(nest) * sum(each in schedule.SLOW for each in opcodes)
        flops += schedule.trips(nest) * sum(
            each in ("add", "divide", "multiply", "subtract") for each in opcodes
        )
    return RuntimeCall(_NAMES.get(root.opcode, "loops"), flops, slow)
