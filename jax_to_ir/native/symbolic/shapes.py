"""Gives each operation its symbolic shape, in a graph that xla/dynamic_operations.py prepared."""

from collections.abc import Sequence

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.native.graph import build, control_flow
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.dots import result_shape, sides_of
from jax_to_ir.native.graph.operations import Array, Computation, Operation, Type
from jax_to_ir.native.graph.rewriting import computation_of, in_order
from jax_to_ir.native.loops.refusals import refusal
from jax_to_ir.native.symbolic import known_sizes
from jax_to_ir.native.symbolic.dynamic_calls import DynamicCall
from jax_to_ir.signature.call_targets import DYNAMIC, SHAPE_OPERANDS

Shape = tuple[int, ...]
# What is known of the value of each part of an argument.
_Known = Sequence[Array | None]


def with_symbolic_shapes(graph: Graph, inputs: Sequence[Shape], outputs: Sequence[Shape]) -> Graph:
    """`graph` has no calls. Its results get `outputs`, which may spell their sizes otherwise."""
    types = {each.parameter: each.type for each in graph.entry if each.parameter is not None}
    parameters = [_resized(types[number], shape) for number, shape in enumerate(inputs)]
    *body, root = _Inference().computation(graph.entry, parameters, ())
    results = zip(root.operands, outputs, strict=True)
    kept = [each for each in body if each.parameter is not None or each.has_side_effect]
    inferred = Graph(computation_of(build.tuple_of(*(_conformed(*each) for each in results)), kept))
    axes = (
        pair for n, shape in enumerate(inputs) for pair in zip(types[n].shape, shape, strict=True)
    )
    stand_ins = {old for old, new in axes if old != new}
    for operation in inferred.operations:
        if operation.opcode in ("broadcast", "constant", "iota") and stand_ins & {*operation.shape}:
            raise refusal(operation, f"what XLA made of `{operation.opcode}`")
    return inferred


class _Inference:
    """Of one computation."""

    def __init__(self) -> None:
        self._known: dict[Operation, Array] = {}
        self._finished: set[Operation] = set()

    def computation(
        self, body: Computation, parameters: Sequence[Type], known: _Known
    ) -> Computation:
        """`known` is about the parts of its one parameter, if it is a loop's or a branch's."""
        new: dict[Operation, Operation] = {}
        for old in in_order(body):
            if old.parameter is not None:
                new[old] = old.but(**parameters[old.parameter]._asdict())
            else:
                new[old] = self._inferred(old, tuple(new[each] for each in old.operands))
            index = (
                0
                if old.parameter is not None and old.dtype != "tuple"
                else control_flow.index_in_state(old)
            )
            if known and index is not None and (value := known[index]) is not None:
                self._known[new[old]] = value
            elif not known:
                new[old] = self._as_size(new[old])
            self._finished.add(new[old])
        kept = [each for each in new.values() if each.parameter is not None or each.has_side_effect]
        return computation_of(new[body[-1]], kept)

    def _as_size(self, value: Operation) -> Operation:
        """Inside a loop it stays arithmetic, which XLA can make one kernel with the rest."""
        number = self._known[value].item() if value in self._known and not value.shape else None
        if number is None or value.dtype == "pred" or value.opcode in ("constant", "size"):
            return value
        size = build.size(number, value.dtype).but(location=value.location)
        self._known[size] = self._known[value]
        return size

    def _inferred(self, old: Operation, operands: tuple[Operation, ...]) -> Operation:
        operation = old.but(operands=operands)
        if old.target.startswith(DYNAMIC):
            made = DynamicCall(operation, self._known).operation()
        else:
            made = self._of_plain(operation, old)
        located: dict[Operation, Operation] = {}
        for each in in_order([made], known=self._finished):
            own = tuple(located.get(operand, operand) for operand in each.operands)
            located[each] = each.but(operands=own, location=old.location)
            if (value := known_sizes.value_of(located[each], self._known)) is not None:
                self._known[located[each]] = value
        self._finished.update(located.values())
        return located.get(made, made)

    def _of_plain(self, operation: Operation, old: Operation) -> Operation:
        operands = operation.operands
        match operation.opcode:
            case "tuple":
                return operation.but(elements=tuple(each.type for each in operands))
            case "get-tuple-element":
                return build.elements_of(operands[0])[operation.tuple_index]
            case "opt-barrier":
                return operation.but(**operands[0].type._asdict())
            case "while":
                return self._of_loop(operation)
            case "conditional":
                return self._of_conditional(operation)
            case "custom-call":
                return self._of_custom_call(operation)
        resized = [
            a.shape for a, b in zip(operands, old.operands, strict=True) if a.shape != b.shape
        ]
        if not resized:
            return operation
        shape = resized[0]
        match operation.opcode:
            case opcode if opcode in (*ELEMENTWISE, "sort"):
                operands = tuple(_conformed(o, shape) if o.shape else o for o in operands)
            case "bitcast-convert":
                shape = (*shape, *operation.shape[len(shape) :])[: len(operation.shape)]
            case "dot":
                return _of_dot(operation)
            case _:
                raise refusal(operation, f"`{operation.opcode}`")
        return operation.but(**_resized(operation.type, shape)._asdict(), operands=operands)

    def _parts(self, argument: Operation) -> _Known:
        parts = argument.operands if argument.opcode == "tuple" else control_flow.parts_of(argument)
        return [self._known.get(each) for each in parts] or [None]

    def _of_loop(self, loop: Operation) -> Operation:
        (state,), root = loop.operands, loop.computations[0][-1]
        after = root.operands if root.opcode == "tuple" else ()
        kept = {i for i, each in enumerate(after) if control_flow.index_in_state(each) == i}
        known = [value if i in kept else None for i, value in enumerate(self._parts(state))]
        body, condition = (
            _Inference().computation(c, [state.type], known) for c in loop.computations
        )
        return loop.but(**state.type._asdict(), computations=(_giving(body, state.type), condition))

    def _of_conditional(self, conditional: Operation) -> Operation:
        first, *others = (
            _Inference().computation(branch, [argument.type], self._parts(argument))
            for argument, branch in control_flow.arguments_of(conditional)
        )
        branches = (first, *(_giving(each, first[-1].type) for each in others))
        return conditional.but(**first[-1].type._asdict(), computations=branches)

    def _of_custom_call(self, call: Operation) -> Operation:
        attributes = dict(call.attributes)
        count = int(attributes.get("frontend_attributes", {}).get("map", {}).get(SHAPE_OPERANDS, 0))
        if not count:
            return call
        del attributes["frontend_attributes"]
        operands, shapes = call.operands[:-count], call.operands[-count:]
        found = [DynamicCall(call, self._known).sizes_in(each) for each in shapes]
        results = [
            t._replace(shape=s) for t, s in zip(call.elements or [call.type], found, strict=True)
        ]
        result = Type("tuple", elements=tuple(results)) if call.elements else results[0]
        attributes["operand_shapes_with_layout"] = attributes.get("operand_shapes_with_layout", [])[
            :-count
        ]
        return call.but(**result._asdict(), operands=operands, attributes=attributes)


def _resized(of_type: Type, shape: Shape) -> Type:
    """Each array of a tuple gets it."""
    if of_type.elements:
        return of_type._replace(elements=tuple(_resized(each, shape) for each in of_type.elements))
    return build.row_major(of_type.dtype, shape)


def _of_dot(dot: Operation) -> Operation:
    left, right = sides_of(dot)
    shared = dict(zip(right.batch + right.summed, left.batch + left.summed, strict=True))
    alike = [
        left.array.shape[shared[i]] if i in shared else n for i, n in enumerate(right.array.shape)
    ]
    shape = result_shape(left, right)
    operands = (left.array, _conformed(right.array, alike))
    return dot.but(**build.row_major(dot.dtype, shape)._asdict(), operands=operands)


def _conformed(value: Operation, shape: Sequence[int]) -> Operation:
    """JAX knows that the sizes are equal, though they may be spelled otherwise here."""
    if not value.size:  # XLA folds what is empty.
        return build.broadcast(build.constant(0, value.dtype), shape)
    return build.reshaped(value, shape)


def _giving(body: Computation, wanted: Type) -> Computation:
    def as_wanted(value: Operation, of_type: Type) -> Operation:
        if value.type == of_type or not of_type.elements:
            return _conformed(value, of_type.shape)
        parts = zip(control_flow.parts_of(value), of_type.elements, strict=True)
        return build.tuple_of(*(as_wanted(*each) for each in parts))

    return (
        computation_of(as_wanted(body[-1], wanted), body[:-1]) if body[-1].type != wanted else body
    )
