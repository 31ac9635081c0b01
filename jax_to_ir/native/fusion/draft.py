"""A graph, with the replacements that matchers have decided on so far."""

from collections.abc import Set

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.analysis import MOVES, Graph, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import replaced
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan.steps import Attention, Gemm, Softmax


class Draft(Graph):
    def __init__(self, graph: Graph, calls: RuntimeCalls, weights: Set[int]) -> None:
        """`weights` are the numbers of the parameters that a class loads once."""
        super().__init__(graph.entry)
        self._calls = calls
        self.replacements: dict[Operation, Operation] = {}
        # What a call of the runtime now does, and so nothing else may take.
        self.taken: set[Operation] = set()
        # Each of these includes the constants.
        self.from_weights = self.computed_from({o for o in self.entry if o.parameter in weights})
        self.from_inputs = self.computed_from({o for o in self.entry if o.parameter is not None})

    def source_of(self, value: Operation) -> tuple[Operation, Digits]:
        """What `value` only rearranges or repeats, and where each of its elements is in that."""
        if value.opcode in MOVES and value not in self.taken:
            source, digits = self.source_of(value.operands[0])
            try:
                return source, moved(value, digits)
            except IrregularError:
                pass
        return value, views.dense(value.size)

    def replace_by_call(
        self,
        root: Operation,
        order: Digits,
        step: Attention | Gemm | Softmax,
        call: RuntimeCall,
        arguments: Arguments,
        dtype: str = "f32",
    ) -> None:
        """The call gives an array of `dtype` in which `order` finds the elements of `root`."""
        shape = root.shape if len(order) < 2 else [root.size]
        result = build.rearranged(self._calls.add(step, call, arguments, dtype, shape), order)
        self.replacements[root] = build.converted(build.reshaped(result, root.shape), root.dtype)

    def finished(self) -> Graph:
        return Graph(replaced(self.entry, self.replacements))
