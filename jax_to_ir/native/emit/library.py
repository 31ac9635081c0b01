"""Makes every file of a jax_cc_library."""

import dataclasses
from collections.abc import Mapping, Sequence

from jax_to_ir.native.emit import backends, dimensions, functions, members, names, parameters
from jax_to_ir.native.emit.files import Files, render, stamp_lines
from jax_to_ir.native.emit.functions import Function
from jax_to_ir.native.emit.parameters import Parameter
from jax_to_ir.native.emit.structs import Types
from jax_to_ir.native.graph.dimensions import UNBOUNDED
from jax_to_ir.native.plan.buffers import aligned
from jax_to_ir.native.plan.methods import Method, Methods
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.settings import Options
from jax_to_ir.native.shared_constants import ALIGNMENT, BOOKKEEPING_BYTES, SIZED_LEAF_BYTES
from jax_to_ir.native.shared_programs import SharedPrograms

# On bare metal: for checking the buffers, and for each parameter.
_CALL_STACK_BYTES, _PARAMETER_STACK_BYTES = 512, 24
_SIZED_CALL_STACK_BYTES = 256
# With `program` instead, CheckBuffers keeps an index for each output.
_OUTPUT_STACK_BYTES = 4


@dataclasses.dataclass(frozen=True)
class Leaf:
    """The fields of Leaf in cc_consumer/native/methods/class.h, where None is kNone."""

    port: Port
    parameter: int | None
    offset: int
    staging: int | None
    donor: int | None


@dataclasses.dataclass(frozen=True)
class Entry:
    """A method, or the preparation of the weights."""

    name: str
    function: Function
    scratch_bytes: int
    # `program` has no use for these, because its caller aligns each array and passes it alone.
    parameters: Sequence[Parameter] = ()
    leaves: Sequence[Leaf] = ()
    bookkeeping: int = 0
    # The names of the parameters that have a donated leaf.
    donated: Sequence[str] = ()
    # `parameters`, as the runtime gets them.
    buffers: Sequence[Parameter] = ()
    sized: dimensions.SizedMethod | None = None

    @property
    def ports(self) -> list[Port]:
        return [*self.function.inputs.values(), *self.function.outputs.values()]


@dataclasses.dataclass(frozen=True)
class _Interface:
    header: str
    methods: Sequence[Entry]
    prepare: Entry | None
    # What a call uses besides its function.
    stack_bytes: int
    # For the template of the header alone.
    values: Mapping[str, object]


def native_library(
    class_name: str, methods: Methods, plan: Plan, kernels: Sequence[Sequence[str]]
) -> Files:
    """`kernels` is what XLA compiled for each method."""
    backend = backends.native(plan, methods, kernels, _symbol_prefix(class_name))
    return _library(class_name, methods, plan.options, backend)


def xla_library(
    class_name: str, methods: Methods, programs: SharedPrograms, options: Options
) -> Files:
    """It embeds the programs, and has XLA compile them when it starts."""
    backend = backends.xla(options, methods, programs, _symbol_prefix(class_name))
    return _library(class_name, methods, options, backend)


def for_the_runner(methods: Methods, method: Method) -> dict[str, object]:
    """The method's manifest, as a caller sees it."""
    loaded = methods.weights_of(method)
    inputs = [entry for n, entry in enumerate(method.manifest["inputs"]) if n not in loaded]
    return functions.without_checks(method.manifest) | {"inputs": inputs, "embedded_weights": []}


def _symbol_prefix(class_name: str) -> str:
    """Unlike the C name, no method's name can follow it."""
    return f"{names.link_name(names.class_parts(class_name))}_object"


def _library(
    qualified_name: str, methods: Methods, options: Options, backend: backends.Backend
) -> Files:
    parts = names.class_parts(qualified_name)
    interface = (_of_program if methods.is_program else _of_methods)(parts[-1], methods, backend)
    entries, manifest = interface.methods, methods.all[0].manifest
    stack_bytes = backend.stack_bytes + interface.stack_bytes
    scratch_bytes = max(entry.scratch_bytes for entry in entries)
    port_bytes = max(sum(aligned(port.size) for port in entry.ports) for entry in entries)
    shapes = {
        port.declared_shape for e in filter(None, [*entries, interface.prepare]) for port in e.ports
    }
    weights_manifest = functions.without_checks(manifest) | {
        "inputs": methods.weight_entries,
        "outputs": [],
        "embedded_weights": [],
    }
    values = {
        **interface.values,
        "is_program": methods.is_program,
        "loads_weights": bool(methods.weight_entries) and not options.target.is_bare_metal,
        "methods": entries,
        "prepare": interface.prepare,
        "ram_bytes": port_bytes + scratch_bytes + stack_bytes,
        "scratch_bytes": scratch_bytes,
        "shapes": sorted(shapes - {()}),
        "stack_bytes": stack_bytes,
        "stamps": [stamp_lines(for_the_runner(methods, method)) for method in methods.all],
        # With room to align them, and for their RulesJaxWeights.
        "weights_bytes": backend.weights_bytes + 2 * ALIGNMENT,
        "weights_stamp": stamp_lines(weights_manifest),
        "xla": manifest["xla"],
    }
    return render(interface.header, parts, options, backend, values)


def _of_program(class_name: str, methods: Methods, backend: backends.Backend) -> _Interface:
    (method,), (function,) = methods.all, backend.functions
    inputs, outputs = members.read(functions.without_checks(method.manifest), class_name)
    values = {
        "inputs": inputs,
        "outputs": outputs,
        "saver": names.savers([""], [class_name])[""],
        "weights": [member for member in inputs if member.is_weight],
    }
    entry = Entry(method.name, function, function.scratch_bytes)
    return _Interface("program_header.h", [entry], None, _OUTPUT_STACK_BYTES * len(outputs), values)


def _of_methods(class_name: str, methods: Methods, backend: backends.Backend) -> _Interface:
    by_name = dict(zip((method.name for method in methods.all), backend.functions, strict=True))
    names.check_methods(by_name, class_name)
    # A parameter of Weights::From cannot have a type that is named like one of its functions.
    types = Types([*names.CLASS_MEMBERS, "From", "Load", *by_name, class_name])
    listed = {m.name: _parameters(m, by_name[m.name], types) for m in methods.all}
    weight_parameters = parameters.group(methods.weights, 1, False, types)
    parameters.give_names(listed | {"Weights": weight_parameters}, types)
    sized = {m.name: dimensions.of(m, by_name[m.name], types) for m in methods.all}
    for name, described in sized.items():
        if described:
            listed[name][0].type_name = described.sizes_type
    definitions = types.definitions()
    for each in (*listed.values(), weight_parameters):
        parameters.give_identifiers(each, types)

    entries = [
        _entry(name, each, listed[name], types, sized[name]) for name, each in by_name.items()
    ]
    prepare = (
        _entry("Weights", backend.prepare, weight_parameters, types) if backend.prepare else None
    )
    most_parameters = max(len(weight_parameters), *(len(entry.buffers) for entry in entries))
    stack_bytes = _CALL_STACK_BYTES + _PARAMETER_STACK_BYTES * most_parameters
    stack_bytes += _SIZED_CALL_STACK_BYTES * any(sized.values())
    savers = names.savers(by_name, [*types.names, *by_name, class_name])
    values = {"definitions": definitions, "savers": savers}
    return _Interface("class_header.h", entries, prepare, stack_bytes, values)


def _parameters(method: Method, function: Function, types: Types) -> list[Parameter]:
    depth = 2 if method.manifest["returns_a_tuple"] else 1
    outputs = function.outputs.values()
    return [
        *parameters.group(list(function.inputs.values()), 1, False, types),
        *parameters.group([port for port in outputs if port.path[0] == "out"], depth, True, types),
        # The new values of the arguments that are a jax.Ref.
        *parameters.group([port for port in outputs if port.path[0] != "out"], 1, True, types),
    ]


def _entry(
    name: str,
    function: Function,
    listed: Sequence[Parameter],
    types: Types,
    sized: dimensions.SizedMethod | None = None,
) -> Entry:
    """The scratch memory holds the function's own, then the staged arrays, then the bookkeeping,
    with room to align it."""
    buffers = [buffer for parameter in listed for buffer in parameter.buffers(types)]
    places: Mapping[tuple[bool, str], tuple[int, int]] = {
        (parameter.is_result, leaf.name): (index, parameter.offset_of(leaf))
        for index, parameter in enumerate(buffers)
        for leaf in parameter.leaves
    }
    donors = {port.shares_with: position for position, port in enumerate(function.inputs.values())}
    leaves, end = [], function.scratch_bytes
    for is_result, side in enumerate((function.inputs, function.outputs)):
        for number, port in side.items():
            is_staged = is_result or number not in function.copied_inputs
            # Only XLA takes sizes without a bound, and it makes copies of its own.
            is_staged &= not (port.is_symbolic and sized and UNBOUNDED in sized.bounds)
            parameter, offset = places.get((bool(is_result), port.name), (None, 0))
            donor = donors.get(number) if is_result else None
            leaves.append(Leaf(port, parameter, offset, end if is_staged else None, donor))
            end += aligned(port.size) if is_staged else 0
    donated = [p.identifier for p in listed if any(x.shares_with is not None for x in p.leaves)]
    scratch_bytes = end + aligned(BOOKKEEPING_BYTES * len(leaves)) + ALIGNMENT
    scratch_bytes += aligned(SIZED_LEAF_BYTES * len(leaves) + 8 * sized.num_axes) if sized else 0
    return Entry(name, function, scratch_bytes, listed, leaves, end, donated, buffers, sized)
