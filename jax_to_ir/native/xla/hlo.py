"""Turns an HloModuleProto into the graph, and the graph into one."""

from collections.abc import Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.hlo.module import Frame, Stack
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import (
    Computation,
    ConvolutionAxes,
    DotAxes,
    Location,
    Operation,
    Type,
    WindowAxis,
)
from jax_to_ir.native.graph.rewriting import computation_of, in_order
from jax_to_ir.native.xla import literals
from jax_to_ir.native.xla.messages import message

# An Operation has fields of its own for these, or no use for them.
_NO_ATTRIBUTES = frozenset(
    """name opcode shape metadata literal parameter_number dimensions window id operand_ids
    control_predecessor_ids called_computation_ids dot_dimension_numbers feature_group_count
    convolution_dimension_numbers batch_group_count sharding statistics_viz original_value
    parameter_replication""".split()  # noqa: SIM905
)
_WINDOW_FIELDS = (
    *("size", "stride", "padding_low", "padding_high"),
    *("base_dilation", "window_dilation", "window_reversal"),
)
_DOT_FIELDS = tuple(f"{role}_dimensions" for role in vars(DotAxes()))
# The low bits of an instruction's id number it within its computation.
_LOCAL_BITS = 32


def read(module: Any) -> tuple[Graph, dict[int, Operation]]:
    """The graph, and each operation by the id of its instruction."""
    stacks = _read_stacks(module.stack_frame_index)
    finished: dict[int, Computation] = {}
    by_id: dict[int, Operation] = {}
    for computation in module.computations:
        instructions = computation.instructions
        made: dict[int, Operation] = {}
        for instruction in instructions:
            number, metadata = _local(instruction.id), instruction.metadata
            made[number] = by_id[instruction.id] = Operation(
                instruction.name,
                instruction.opcode,
                *read_type(instruction.shape),
                operands=tuple(made[_local(each)] for each in instruction.operand_ids),
                computations=tuple(finished[each] for each in instruction.called_computation_ids),
                # XLA joins the scopes of operations that it merges.
                location=Location(
                    metadata.op_name.partition(";jit(")[0], stacks[metadata.stack_frame_id]
                ),
                **_read_details(instruction),
            )
        made[_local(computation.root_id)] = made.pop(_local(computation.root_id))
        finished[computation.id] = tuple(made.values())
    return Graph(finished[module.entry_computation_id]), by_id


def write(graph: Graph, aliases: Mapping[int, int]) -> Any:
    """`aliases` has, for a donated parameter, the result that takes its memory."""
    module = message("HloModuleProto")(name="function")
    stacks, numbers = _StackWriter(module.stack_frame_index), {}
    # On its way through StableHLO, a tuple of one result would lose that index, but not its alias.
    is_single = len(graph.entry[-1].operands) == 1 and bool(aliases)
    entry = computation_of(graph.entry[-1].operands[0], graph.entry[:-1]) if is_single else None
    for number, body in enumerate([*graph.computations[:-1], entry or graph.entry], start=1):
        numbers[body[-1]] = number
        parameters = sorted((o.parameter, o.type) for o in body if o.parameter is not None)
        signature = {
            "parameters": [of_type.as_proto() for _, of_type in parameters],
            "parameter_names": [f"parameter.{index}" for index, _ in parameters],
            "result": body[-1].type.as_proto(),
        }
        computation = module.computations.add(
            name=f"computation.{number}", id=number, program_shape=signature
        )
        ids = {each: number << _LOCAL_BITS | i for i, each in enumerate(in_order(body))}
        for operation, own_id in ids.items():
            instruction = computation.instructions.add(
                name=f"{operation.opcode}.{own_id}",
                opcode=operation.opcode,
                id=own_id,
                operand_ids=[ids[operand] for operand in operation.operands],
                called_computation_ids=[numbers[inner[-1]] for inner in operation.computations],
                shape=operation.type.as_proto(),
                metadata={
                    "op_name": operation.location.scope,
                    "stack_frame_id": stacks.id_of(operation.location.stack),
                },
                **_details(operation),
            )
            if operation.value is not None:
                instruction.literal.shape.CopyFrom(instruction.shape)
                literals.write(operation.value, operation.dtype, instruction.literal)
        computation.root_id = ids[body[-1]]
    module.entry_computation_name, module.entry_computation_id = computation.name, computation.id
    module.host_program_shape.CopyFrom(computation.program_shape)
    for parameter, result in aliases.items():
        module.input_output_alias.entries.add(
            parameter_number=parameter,
            output_shape_index=[] if is_single else [result],
            kind="MAY_ALIAS",
        )
    return module


def _local(instruction_id: int) -> int:
    return instruction_id & (1 << _LOCAL_BITS) - 1


def read_type(shape: Any) -> Type:
    dtype = shape.DESCRIPTOR.fields_by_name["element_type"].enum_type.values_by_number[
        shape.element_type
    ]
    if any(shape.is_dynamic_dimension):
        raise UserError('the native backend cannot run set_dimension_size. Use backend = "xla"')
    sizes = tuple(shape.dimensions)
    order = tuple(shape.layout.minor_to_major[::-1] or range(len(sizes)))
    return Type(dtype.name.lower(), sizes, order, tuple(map(read_type, shape.tuple_shapes)))


def _as_dict(fields: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    """As a message's constructor takes them."""

    def plain(field: Any, value: Any) -> Any:
        if field.message_type:
            return _as_dict(value.ListFields())
        return field.enum_type.values_by_number[value].name if field.enum_type else value

    def whole(field: Any, value: Any) -> Any:
        if field.message_type and field.message_type.GetOptions().map_entry:
            return dict(sorted(value.items()))
        return [plain(field, each) for each in value] if field.is_repeated else plain(field, value)

    return {field.name: whole(field, value) for field, value in fields}


def _read_details(instruction: Any) -> dict[str, Any]:
    fields = [pair for pair in instruction.ListFields() if pair[0].name not in _NO_ATTRIBUTES]
    attributes = _as_dict(fields)
    if not attributes.get("frontend_attributes"):
        attributes.pop("frontend_attributes", None)
    details: dict[str, Any] = {
        "attributes": attributes,
        "dimensions": tuple(instruction.dimensions),
    }
    if instruction.HasField("window"):
        axes = ([getattr(a, f) for f in _WINDOW_FIELDS] for a in instruction.window.dimensions)
        details["window"] = tuple(WindowAxis(*axis) for axis in axes)
    match instruction.opcode:
        case "parameter":
            details["parameter"] = instruction.parameter_number
        case "constant":
            of_type = read_type(instruction.literal.shape)
            details["value"] = literals.read(instruction.literal, of_type)
        case "dot":
            numbers = instruction.dot_dimension_numbers
            details["dot"] = DotAxes(*(tuple(getattr(numbers, name)) for name in _DOT_FIELDS))
        case "convolution":
            n = instruction.convolution_dimension_numbers
            details["convolution"] = ConvolutionAxes(
                (n.input_batch_dimension, *n.input_spatial_dimensions, n.input_feature_dimension),
                (
                    n.output_batch_dimension,
                    *n.output_spatial_dimensions,
                    n.output_feature_dimension,
                ),
                (
                    *n.kernel_spatial_dimensions,
                    n.kernel_input_feature_dimension,
                    n.kernel_output_feature_dimension,
                ),
                instruction.feature_group_count,
                instruction.batch_group_count,
            )
    return details


def _details(operation: Operation) -> dict[str, Any]:
    details = {**operation.attributes, "dimensions": operation.dimensions}
    if operation.window:
        axes = (zip(_WINDOW_FIELDS, vars(axis).values(), strict=True) for axis in operation.window)
        details["window"] = {"dimensions": list(map(dict, axes))}
    match operation.opcode:
        case "parameter":
            details["parameter_number"] = operation.parameter
        case "dot":
            numbers = zip(_DOT_FIELDS, vars(operation.dot).values(), strict=True)
            details["dot_dimension_numbers"] = dict(numbers)
        case "convolution":
            of = operation.convolution
            details["feature_group_count"] = of.feature_groups
            details["batch_group_count"] = of.batch_groups
            details["convolution_dimension_numbers"] = {
                "input_batch_dimension": of.image[0],
                "input_spatial_dimensions": of.image[1:-1],
                "input_feature_dimension": of.image[-1],
                "output_batch_dimension": of.output[0],
                "output_spatial_dimensions": of.output[1:-1],
                "output_feature_dimension": of.output[-1],
                "kernel_spatial_dimensions": of.kernel[:-2],
                "kernel_input_feature_dimension": of.kernel[-2],
                "kernel_output_feature_dimension": of.kernel[-1],
            }
    return details


def _read_stacks(index: Any) -> list[Stack]:
    """By the id of a frame. XLA counts everything here from 1."""
    stacks: list[Stack] = [()]
    for frame in index.stack_frames:
        place = index.file_locations[frame.file_location_id - 1]
        own = Frame(index.file_names[place.file_name_id - 1], place.line)
        stacks.append((*stacks[frame.parent_frame_id], own))
    return stacks


class _StackWriter:
    def __init__(self, index: Any) -> None:
        self._index = index
        self._files: dict[str, int] = {}
        self._frames: dict[tuple[int, Frame], int] = {}
        index.function_names.append("function")

    def id_of(self, stack: Stack) -> int:
        parent, index = 0, self._index
        for frame in stack:
            if frame.file not in self._files:
                index.file_names.append(frame.file)
                self._files[frame.file] = len(index.file_names)
            if (parent, frame) not in self._frames:
                file = self._files[frame.file]
                index.file_locations.add(file_name_id=file, function_name_id=1, line=frame.line)
                number = self._frames[parent, frame] = len(index.file_locations)
                index.stack_frames.add(file_location_id=number, parent_frame_id=parent)
            parent = self._frames[parent, frame]
        return parent
