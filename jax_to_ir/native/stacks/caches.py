"""Updates the layers of a stacked cache in the stack, instead of copying each out and back."""

import dataclasses

from jax_to_ir.native.graph import build, control_flow, slices
from jax_to_ir.native.graph.analysis import LEAST_STACKED_ELEMENTS, Graph
from jax_to_ir.native.graph.control_flow import CountedLoop, index_in_state
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.slices import Index, Pick

Replacements = dict[Operation, Operation]

_UPDATES = ("dynamic-update-slice", "scatter")
_SCATTER_AXES = ("input_batching_dims", "inserted_window_dims", "scatter_dims_to_operand_dims")


@dataclasses.dataclass(frozen=True)
class _Layer:
    """One layer of a stack, after some updates."""

    block: Operation
    read: Pick
    updates: list[Operation]


def carry_in_loops(graph: Graph) -> Replacements:
    """`scan` reads one stack and fills another. If each layer of the second is that of the first,
    updated, the loop can start from the first."""
    replacements: Replacements = {}
    for loop in graph.operations:
        if not (counted := control_flow.as_counted(graph, loop)):
            continue
        firsts = list(loop.operands[0].operands)
        for index, filled in enumerate(loop.computations[0][-1].operands):
            layer = _layer_that_fills(graph, counted, index, filled)
            if layer and layer.block not in replacements:
                firsts[index] = graph.passed_in[layer.read.source]
                (state,) = layer.read.source.operands
                carried = Pick(build.elements_of(state)[index], 0, layer.read.index)
                replacements[layer.block] = carried.built()
        if tuple(firsts) != loop.operands[0].operands:
            replacements[loop] = loop.but(operands=(build.tuple_of(*firsts),))
    return replacements


def _layer_that_fills(
    graph: Graph, loop: CountedLoop, index: int, filled: Operation
) -> _Layer | None:
    """If each trip writes the next layer of that part of the state, and nothing else reads it."""
    if not (write := _as_write(graph, filled)) or not (layer := _as_layer(write[1])):
        return None
    target, read = write[0], layer.read
    counter = None if isinstance(target.index, int) else index_in_state(target.index)
    fills_all = counter is not None and loop.counters.get(counter) == range(filled.shape[0])
    is_unread = index_in_state(target.source) == index and graph.users[target.source] == [filled]
    is_alike = read.index is target.index and read.source.type == filled.type
    return (
        layer if fills_all and is_unread and is_alike and read.source in graph.passed_in else None
    )


def update_in_place(graph: Graph) -> Replacements:
    """Where layers are written back to their stack, or stacked again."""
    replacements: Replacements = {}
    for result in graph.operations:
        layers = _layers_written_back(graph, result)
        updates = {update: layer.read.index for layer in layers for update in layer.updates}
        if not updates or any(each in replacements for each in updates):
            continue
        stack = layers[0].read.source
        for update in sorted(updates, key=graph.position.__getitem__):
            stack = _on_stack(update, stack, updates[update])
            updated = Pick(stack, 0, updates[update]).built()
            replacements[update] = build.reshaped(updated, update.shape)
        replacements[result] = stack
    return replacements


def _layers_written_back(graph: Graph, result: Operation) -> list[_Layer]:
    """If `result` is one stack, but for those."""
    written: list[tuple[Index, Operation]] = []
    stack = None
    if write := _as_write(graph, result):
        written, stack = [(write[0].index, write[1])], write[0].source
    elif result.opcode == "concatenate" and result.dimensions == (0,):
        written = (
            list(enumerate(result.operands)) if len(result.operands) == result.shape[0] else []
        )
    layers = []
    for index, value in written:
        if not (layer := _as_layer(value)) or not _are_equal(graph, layer.read.index, index):
            return []
        stack = stack or layer.read.source
        if layer.read.source is not stack or stack.type != result.type:
            return []
        layers.append(layer)
    return layers


def _as_write(graph: Graph, write: Operation) -> tuple[Pick, Operation] | None:
    """The whole layer that it overwrites, and with what."""
    if write.opcode not in _UPDATES or not write.shape:
        return None
    stack, value = write.operands[0], write.operands[2 if write.opcode == "scatter" else 1]
    if (
        write.touches_symbolic
        or value.size < LEAST_STACKED_ELEMENTS
        or value.size * stack.shape[0] != stack.size
    ):
        return None
    if write.opcode != "scatter":
        return (
            (Pick(stack, 0, write.operands[2]), value)
            if value.shape[1:] == stack.shape[1:]
            else None
        )
    numbers, index = (
        write.attributes["scatter_dimension_numbers"],
        graph.integers.get(write.operands[1]),
    )
    overwrites = write.computations[0][-1].parameter == 1
    if not overwrites or numbers.get("scatter_dims_to_operand_dims") != [0] or index is None:
        return None
    # A scatter drops what is out of range, where a slice would clamp it.
    is_inside = index.size == 1 and 0 <= index.item() < stack.shape[0]
    return (Pick(stack, 0, int(index.item())), value) if is_inside else None


def _as_layer(value: Operation) -> _Layer | None:
    updates: list[Operation] = []
    while (value := slices.before_reshapes(value)).opcode in _UPDATES and value.shape:
        updates.insert(0, value)
        value = value.operands[0]
    read = slices.as_pick(value)
    if (
        not updates
        or not read
        or read.axis
        or value.touches_symbolic
        or value.size < LEAST_STACKED_ELEMENTS
    ):
        return None
    indices = (each.operands[1 if each.opcode == "scatter" else -1] for each in updates)
    are_whole = all(each.shape == value.shape[1:] for each in updates)
    has_wide_indices = all(each.dtype in ("s32", "s64") for each in indices)
    return _Layer(value, read, updates) if are_whole and has_wide_indices else None


def _are_equal(graph: Graph, a: Index, b: Index) -> bool:
    known = [each if isinstance(each, int) else graph.integers.get(each) for each in (a, b)]
    return a is b or (known[0] is not None and bool(known[0] == known[1]))


def _on_stack(update: Operation, stack: Operation, index: Index) -> Operation:
    """The same update of the layer at `index`, made in the stack."""
    if update.opcode == "dynamic-update-slice":
        _, values, *starts = update.operands
        layer = _inside(index, stack, starts[0].dtype)
        operands = (build.reshaped(values, (1, *values.shape)), layer, *starts)
        return update.but(**stack.type._asdict(), operands=(stack, *operands))
    _, indices, values = update.operands
    numbers = dict(update.attributes["scatter_dimension_numbers"])
    along = numbers.get("index_vector_dim", 0)
    if along == len(indices.shape):
        indices = build.reshaped(indices, (*indices.shape, 1))
    shape = list(indices.shape)
    shape[along] = 1
    layer = build.broadcast(_inside(index, stack, indices.dtype), shape)
    shape[along] += indices.shape[along]
    both = build.row_major(indices.dtype, shape)
    indices = build.operation("concatenate", both, layer, indices, dimensions=(along,))
    for name in _SCATTER_AXES:
        first = [] if name == "input_batching_dims" else [0]
        numbers[name] = first + [axis + 1 for axis in numbers.get(name, [])]
    return update.but(
        **stack.type._asdict(),
        operands=(stack, indices, values),
        attributes={**update.attributes, "scatter_dimension_numbers": numbers},
    )


def _inside(index: Index, stack: Operation, dtype: str) -> Operation:
    if isinstance(index, int):
        return build.constant(index, dtype)
    return build.converted(slices.clamped(index, stack.shape[0] - 1), dtype)
