"""Replaces operations with calls of the nests that compute them."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping

from jax_to_ir.hlo.module import own_frame
from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build, sizes, slices
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import in_order, reached, replaced
from jax_to_ir.native.loops import accumulators, arithmetic, grouping, rows, schedule
from jax_to_ir.native.loops.clusters import Clusters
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
    clusters, stored = Clusters(graph, is_ours), set[Operation]()
    while True:
        groups, drafts, count = grouping.find(graph, is_ours, clusters, stored), [], len(stored)
        for roots in clusters.grouped(groups.roots[::-1]):
            try:
                drafts.append(_Draft(Nests(roots, groups.fused, Arguments()), replaces, options))
            except StraddleError as error:
                stored.add(error.array)
        if len(stored) == count:
            break
    replacements = {
        root: value
        for draft in drafts
        for root, value in zip(draft.roots, draft.call(calls, options, reads_sizes), strict=True)
    }
    return Graph(replaced(graph.entry, replacements, clusters.by_stage))


class _Draft:
    """The nests of one call, before they are scheduled."""

    def __init__(
        self, builder: Nests, replaces: Mapping[Operation, Operation], options: Options
    ) -> None:
        self.roots, self._builder, self._nests = builder.roots, builder, builder.all()
        # For a result, the argument whose place it takes.
        self._overwritten: dict[int, int] = {}
        if self._nests[0].accumulators:
            plain = schedule.scheduled(self._nests[0], options.target, may_be_shared=False)
            builder.summation = accumulators.summation_for(builder.root, plain, options.target)
            self._nests = builder.all()
        elif builder.root.opcode in UPDATES:
            self._update_first_operand()
        elif builder.root.opcode != "pad":
            self._overwrite(replaces)

    def call(self, calls: RuntimeCalls, options: Options, reads_sizes: bool) -> list[Operation]:
        """It gives the value of each root."""
        root, types, arguments = self._builder.root, self._builder.results, self._builder.arguments
        time = sum(map(schedule.nanoseconds, self._nests))
        are_apart = len(self._nests) == 1 or root.opcode not in ("pad", *UPDATES)
        is_shared = (
            options.threads > 1 and are_apart and sizes.most(time) >= _LEAST_NANOSECONDS_TO_SHARE
        )
        nests = [schedule.scheduled(each, options.target, is_shared) for each in self._nests]
        wider = options.wider_target
        # Flat arrays have no layout, which XLA lets a call state only if it overwrites nothing.
        results = [placeholder(t.dtype, [math.prod(t.shape)], i) for i, t in enumerate(types)]
        computed = self._computed()
        lines = (
            str(own_frame(each.location.stack)) for each in computed[::-1] if each.location.stack
        )
        step = steps.Loops(
            opcodes=tuple(each.opcode for each in computed if each.opcode != "reshape"),
            listing=tuple(_as_hlo(computed)),
            sources=tuple(dict.fromkeys(lines)),
            origin=steps.Origin(root),
            nests=tuple(nests),
            wider_nests=tuple(schedule.widened(n, wider.vector_bytes // 4) for n in nests if wider),
            reads_sizes=reads_sizes,
            arguments=tuple(map(arguments.add, list(arguments.values))),
            results=tuple(results),
            fixed_form=rows.at_fixed_size(root, arguments, results[0]) if len(nests) == 1 else None,
            nanoseconds=time if is_shared and all(each.shared for each in nests) else None,
        )
        arguments.values = [build.reshaped(each, [each.size]) for each in arguments.values]
        described = _described(root, nests)
        values = calls.add_with_results(step, described, arguments, results, self._overwritten)
        arrays = [build.reshaped(v, each.shape) for v, each in zip(values, types, strict=True)]
        return [build.tuple_of(*arrays)] if root.elements else arrays

    def _computed(self) -> list[Operation]:
        """Each after its operands."""
        fused = self._builder.fused
        inside = reached(self.roots, lambda each: (o for o in each.operands if o in fused))
        stored = {operand for each in inside for operand in each.operands} - inside
        return list(in_order(self.roots, known=stored))

    def _update_first_operand(self) -> None:
        root, arguments = self._builder.root, self._builder.arguments
        target = slices.before_reshapes(root.operands[0])
        if (
            target in self._builder.fused
            or target in arguments.values
            or target.size != root.size
            or arithmetic.of_constant(target)
        ):
            self._nests = self._builder.of_first_operand() + self._nests
        else:
            self._overwritten[0] = len(arguments.values)
            arguments.add(target)

    def _overwrite(self, replaces: Mapping[Operation, Operation]) -> None:
        read = self._builder.arguments.values
        for result, root in enumerate(self.roots):
            old = replaces.get(root)
            if not old or old not in read or (old.dtype, old.size) != (root.dtype, root.size):
                continue
            if all(_reads_where_it_stores(nest, read.index(old)) for nest in self._nests):
                self._overwritten[result] = read.index(old)
        if self._overwritten:
            self._nests = [dataclasses.replace(nest, is_in_place=True) for nest in self._nests]


def _as_hlo(computed: list[Operation]) -> Iterator[str]:
    """Without their attributes, and with the shape of each array that they read."""
    names: dict[Operation, str] = {}
    for each in computed:
        read = (names.get(o) or f"{o.dtype}{list(o.shape)}" for o in each.operands)
        names[each] = f"%{len(names)}"
        yield f"{names[each]} = {each.dtype}{list(each.shape)} {each.opcode}({', '.join(read)})"


def _reads_where_it_stores(nest: Nest, buffer: int) -> bool:
    loads = (node.detail for node in nest.nodes if node.opcode == "load")
    return all(each.place == nest.stores[0].detail.place for each in loads if each.buffer == buffer)


def _described(root: Operation, nests: list[Nest]) -> RuntimeCall:
    flops = slow = 0
    for nest in nests:
        opcodes = [n.opcode for n in nest.nodes if n.dtype[0] == "f" and len(n.operands) > 0]
        slow += schedule.trips(nest) * sum(each in schedule.SLOW for each in opcodes)
        flops += schedule.trips(nest) * sum(
            each in ("add", "divide", "multiply", "subtract") for each in opcodes
        )
    return RuntimeCall(_NAMES.get(root.opcode, "loops"), flops, slow)
