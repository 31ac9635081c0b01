"""A graph, with the replacements that matchers have decided on so far."""

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, fixed_layouts
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.analysis import MOVES, PERMUTATIONS, Graph, moved
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import replaced, rewritten
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan.steps import Step
from jax_to_ir.signature.call_targets import PREFIX


class Draft(Graph):
    def __init__(self, graph: Graph, calls: RuntimeCalls) -> None:
        super().__init__(graph.entry)
        self._calls = calls
        self.replacements: dict[Operation, Operation] = {}
        # What a call of the runtime now does, and so nothing else may take.
        self.taken: set[Operation] = set()
        parameters = {each for each in self.entry if each.parameter is not None}
        # It includes the constants and the weights.
        self.from_inputs = self.computed_from(parameters | self.from_weights, through_indexing=True)

    def miss(self, operation: Operation, reason: str) -> None:
        """Notes that a costly operation nearly fits a fast path."""
        self._calls.missed.append((operation, reason))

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
        step: Step,
        call: RuntimeCall,
        arguments: Arguments,
        dtype: str = "f32",
    ) -> None:
        """The call gives an array of `dtype` in which `order` finds the elements of `root`."""
        shape = root.shape if len(order) < 2 else [root.size]
        result = build.rearranged(self._calls.add(step, call, arguments, dtype, shape), order)
        self.replacements[root] = build.converted(build.reshaped(result, root.shape), root.dtype)

    def with_replacements(self) -> Graph:
        return Graph(replaced(self.entry, self.replacements)) if self.replacements else self

    def finished(self) -> Graph:
        return rewritten(self.with_replacements(), _with_direct_arguments)


def _with_direct_arguments(graph: Graph, call: Operation) -> Operation | None:
    """XLA would transpose one call's result to the user's layout, and back for the next call."""
    if not call.target.startswith(PREFIX) or not call.attributes.get("constrain_layout"):
        return None
    operands = tuple(map(_in_one_step, call.operands))
    return call.but(operands=operands, attributes={**call.attributes, **fixed_layouts(operands)})


def _in_one_step(value: Operation) -> Operation:
    """The same bytes. The step knows their shape, and XLA would transpose once for each shape."""
    source, permutations = value, []
    while source.opcode in PERMUTATIONS:
        permutations.append(source)
        (source,) = source.operands
    if not source.size or all(each.opcode == "reshape" for each in permutations):
        return value
    digits = views.dense(source.size)
    try:
        for permutation in reversed(permutations):
            digits = moved(permutation, digits)
    except IrregularError:
        return value
    return build.rearranged(source, views.merged(digits))
