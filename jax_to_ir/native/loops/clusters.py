"""Finds the elementwise operations that one nest can compute together, with several results."""

import collections
from collections.abc import Callable

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Operation
from jax_to_ir.native.loops import arithmetic


class Clusters:
    """An operation's stage is after those of its operands, unless both are elementwise.

    A cluster is connected and has one stage, so nothing outside it lies between two of its own."""

    def __init__(self, graph: Graph, is_ours: Callable[[Operation], bool]) -> None:
        self._stages: dict[Operation, int] = {}
        self._leaders: dict[Operation, Operation] = {}
        for each in graph.operations:
            if is_ours(each) and each.operands and arithmetic.is_computable(each):
                self._leaders[each] = each
            joined = [o for o in each.operands if self._may_join(each, o)]
            self._stages[each] = stage = max(
                (self._stages[o] + (o not in joined) for o in each.operands), default=0
            )
            for operand in joined:
                if self._stages[operand] == stage:
                    self._leaders[self.leader_of(operand)] = each

    def leader_of(self, operation: Operation) -> Operation:
        """The same for all of a cluster. An operation that is in none stands for itself."""
        while (following := self._leaders.get(operation, operation)) is not operation:
            self._leaders[operation] = operation = self._leaders[following]
        return operation

    def grouped(self, roots: list[Operation]) -> list[list[Operation]]:
        found = collections.defaultdict(list)
        for root in roots:
            found[self.leader_of(root)].append(root)
        return list(found.values())

    def by_stage(self, body: Computation) -> Computation:
        """All that a cluster reads then comes before all of it."""
        return (*sorted(body[:-1], key=lambda each: self._stages.get(each, 0)), body[-1])

    def _may_join(self, operation: Operation, operand: Operation) -> bool:
        are_elementwise = operation in self._leaders and operand in self._leaders
        return are_elementwise and operand.shape == operation.shape
