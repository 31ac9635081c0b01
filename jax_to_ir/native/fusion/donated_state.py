"""Gives donated state its old value back if a check fails, since it is updated in place."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import replaced
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan import ports, steps

# Smaller state is cheap enough to copy in every call, so all the checks protect it.
MOST_COPIED_BYTES = 64 << 10


def keep_on_failure(graph: Graph, manifest: Mapping[str, Any], calls: RuntimeCalls) -> Graph:
    outputs = manifest["outputs"]
    failed = [slot["failed"] for error in manifest.get("checks", ()) for slot in error["slots"]]
    failed = [number for number in failed if outputs[number]["check"] == "hidden"]
    for parameter, port in enumerate(ports.read(manifest)[0] if failed else ()):
        if port.shares_with is None or "check" in outputs[port.shares_with] or not port.size:
            continue
        root = graph.entry[-1]
        (old,) = (each for each in graph.entry if each.parameter == parameter)
        new, flags = root.operands[port.shares_with], [root.operands[number] for number in failed]
        if new is old:
            continue
        if port.size <= MOST_COPIED_BYTES or port.bits < 8:
            results = list(root.operands)
            has_failed = build.broadcast(_any_of(flags), old.shape)
            results[port.shares_with] = build.apply("select", has_failed, old, new).but(
                location=new.location
            )
            graph = Graph(replaced(graph.entry, {root: build.tuple_of(*results)}))
        elif early := _independent_of_update(graph, flags, old, new):
            graph = Graph(replaced(graph.entry, _saved_and_restored(calls, early, old, new)))
    return graph


def _saved_and_restored(
    calls: RuntimeCalls, flags: list[Operation], old: Operation, new: Operation
) -> dict[Operation, Operation]:
    """Each copies the state only if a check has failed, so success costs nothing."""
    has_failed, origin = _any_of(flags), steps.Origin(new)

    def copy_on_failure(name: str, source: Operation, over: Operation | None) -> Operation:
        arguments = Arguments()
        selector, result = arguments.add(has_failed), placeholder(old.dtype, old.shape)
        copy = steps.Copy(origin=origin, source=arguments.add(source), result=result)
        step = steps.Conditional(origin=origin, selector=selector, branches=((copy,), ()))
        arguments.values += [over] if over else []
        return calls.add(
            step, RuntimeCall(name), arguments, old.dtype, old.shape, 2 if over else None
        )

    # The update must wait for the copy, or XLA would make one in every call.
    both = build.tuple_of(copy_on_failure("save_state", old, None), old)
    saved, state = build.elements_of(build.behind_barrier(both))
    return {old: state, new: copy_on_failure("restore_state", saved, new)}


def _any_of(flags: list[Operation]) -> Operation:
    booleans = (build.converted(flag, "pred") for flag in flags)
    scalars = (build.reduced(b, range(len(b.shape)), "or") if b.shape else b for b in booleans)
    return reduce(lambda a, b: build.apply("or", a, b), scalars)


def _independent_of_update(
    graph: Graph, flags: list[Operation], old: Operation, new: Operation
) -> list[Operation]:
    """The flags, or the parts of them, that can be computed before the state is written."""
    readers, toward_new = _reachable([old], graph.users.__getitem__), _reachable([new], _operands)
    versions = (
        each
        for each in readers & toward_new - {old}
        if each.opcode in ("conditional", "while") or _is_like(each, old)
    )
    late = _reachable([new, *versions], graph.users.__getitem__)
    parts = _reachable(flags, lambda flag: _earlier_flags(flag) if flag in late else ())
    return sorted(parts - late, key=graph.position.__getitem__)


def _is_like(value: Operation, state: Operation) -> bool:
    return value.dtype == state.dtype and most(value.size) >= most(state.size)


def _earlier_flags(flag: Operation) -> Iterable[Operation]:
    """The values that make `flag` true, or not zero, whenever they are."""
    if flag.opcode == "or" or (flag.opcode == "convert" and flag.dtype == "pred"):
        return flag.operands
    holder = flag.operands[0] if flag.opcode == "get-tuple-element" else flag
    index = flag.tuple_index
    if holder.opcode == "while":
        states, bodies = holder.operands, holder.computations[:1]
    elif holder.opcode == "conditional" and holder is not flag:
        states, bodies = holder.operands[1:], holder.computations
    else:
        return ()
    passed_on = [_passed_on(*each, index) for each in zip(states, bodies, strict=True)]
    if holder.opcode == "while":  # It may run any number of times.
        return passed_on[0] & set(states[0].operands[index : index + 1])
    return set.intersection(*passed_on)


def _passed_on(argument: Operation, body: Sequence[Operation], index: int) -> set[Operation]:
    """The earlier flags of one of the results of `body`, among the parts of its argument."""
    if body[-1].opcode != "tuple":
        return set()
    earlier = _reachable([body[-1].operands[index]], _earlier_flags)
    if argument.opcode != "tuple":
        return {argument for each in earlier if each.opcode == "parameter"}
    return {
        argument.operands[each.tuple_index]
        for each in earlier
        if each.opcode == "get-tuple-element" and each.operands[0].opcode == "parameter"
    }


def _operands(operation: Operation) -> Iterable[Operation]:
    return operation.operands


def _reachable(
    starts: Iterable[Operation], neighbours: Callable[[Operation], Iterable[Operation]]
) -> set[Operation]:
    found, pending = set(), list(starts)
    while pending:
        if (operation := pending.pop()) not in found:
            found.add(operation)
            pending += neighbours(operation)
    return found
