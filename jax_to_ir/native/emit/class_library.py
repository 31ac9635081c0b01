"""Makes every file of a jax_cc_library that has `programs`."""

import dataclasses
from collections.abc import Mapping, Sequence

from jax_to_ir.native.emit import backends, functions, names, parameters
from jax_to_ir.native.emit.files import Files, render, stamp_lines
from jax_to_ir.native.emit.functions import Function
from jax_to_ir.native.emit.parameters import Parameter
from jax_to_ir.native.emit.structs import Types
from jax_to_ir.native.plan.buffers import aligned
from jax_to_ir.native.plan.methods import Method, Methods
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.settings import Options
from jax_to_ir.native.shared_constants import ALIGNMENT, BOOKKEEPING_BYTES
from jax_to_ir.native.shared_programs import SharedPrograms

# On bare metal: for checking the buffers, and for each parameter.
_CALL_STACK_BYTES, _PARAMETER_STACK_BYTES = 512, 24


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
    parameters: Sequence[Parameter]
    leaves: Sequence[Leaf]
    bookkeeping: int
    # With room to align it.
    scratch_bytes: int
    # The names of the parameters that have a donated leaf.
    donated: Sequence[str]


def native_class(class_name: str, methods: Methods, plan: Plan, kernels: Sequence[bytes]) -> Files:
    """`kernels` is what XLA compiled for each method."""
    by_start = {f"{m.name}/": code for m, code in zip(methods.all, kernels, strict=True)}
    manifests = [method.manifest for method in methods.all]
    backend = backends.native(plan, manifests, by_start, _symbol_prefix(class_name))
    return _class(class_name, methods, plan.options, backend)


def xla_class(
    class_name: str, methods: Methods, programs: SharedPrograms, options: Options
) -> Files:
    manifests = [method.manifest for method in methods.all]
    backend = backends.xla(options, manifests, programs, _symbol_prefix(class_name), methods)
    return _class(class_name, methods, options, backend)


def _symbol_prefix(class_name: str) -> str:
    """Unlike the C name, no method's name can follow it."""
    return f"{names.link_name(names.class_parts(class_name))}_object"


def _class(
    qualified_name: str, methods: Methods, options: Options, backend: backends.Backend
) -> Files:
    parts = names.class_parts(qualified_name)
    by_name = dict(zip((method.name for method in methods.all), backend.functions, strict=True))
    names.check_methods(by_name, parts[-1])
    # A parameter of Weights::From cannot have a type that is named like one of its functions.
    types = Types([*names.CLASS_MEMBERS, "From", "Load", *by_name, parts[-1]])
    listed = {m.name: _parameters(m, by_name[m.name], types) for m in methods.all}
    weight_parameters = parameters.group(methods.weights, 1, False, types)
    parameters.give_names(listed | {"Weights": weight_parameters}, types)
    definitions = types.definitions()
    for each in (*listed.values(), weight_parameters):
        parameters.give_identifiers(each, types)

    entries = [_entry(name, function, listed[name]) for name, function in by_name.items()]
    prepare = _entry("Weights", backend.prepare, weight_parameters) if backend.prepare else None
    most_parameters = max(map(len, [*listed.values(), weight_parameters]))
    stack_bytes = backend.stack_bytes + _CALL_STACK_BYTES + _PARAMETER_STACK_BYTES * most_parameters
    scratch_bytes = max(entry.scratch_bytes for entry in entries)
    port_bytes = max(sum(aligned(leaf.port.size) for leaf in entry.leaves) for entry in entries)
    manifest = methods.all[0].manifest
    weights_manifest = functions.without_checks(manifest) | {
        "inputs": methods.weight_entries,
        "outputs": [],
        "embedded_weights": [],
    }
    values = {
        "definitions": definitions,
        "loads_weights": bool(prepare) and not options.target.is_bare_metal,
        "methods": entries,
        "prepare": prepare,
        "ram_bytes": port_bytes + scratch_bytes + stack_bytes,
        "savers": names.savers(by_name, [*types.names, *by_name, parts[-1]]),
        "scratch_bytes": scratch_bytes,
        "shapes": sorted(
            {leaf.port.shape for e in filter(None, [*entries, prepare]) for leaf in e.leaves} - {()}
        ),
        "stack_bytes": stack_bytes,
        "stamps": [stamp_lines(_for_the_runner(method)) for method in methods.all],
        # With room to align them, and for their RulesJaxWeights.
        "weights_bytes": backend.weights_bytes + 2 * ALIGNMENT,
        "weights_stamp": stamp_lines(weights_manifest),
        "xla": manifest["xla"],
    }
    return render("class", parts, options, backend, values)


def _parameters(method: Method, function: Function, types: Types) -> list[Parameter]:
    depth = 2 if method.manifest["returns_a_tuple"] else 1
    outputs = function.outputs.values()
    return [
        *parameters.group(list(function.inputs.values()), 1, False, types),
        *parameters.group([port for port in outputs if port.path[0] == "out"], depth, True, types),
        # The new values of the arguments that are a jax.Ref.
        *parameters.group([port for port in outputs if port.path[0] != "out"], 1, True, types),
    ]


def _entry(name: str, function: Function, listed: Sequence[Parameter]) -> Entry:
    """The scratch memory holds the function's own, then the staged arrays, then the bookkeeping."""
    places: Mapping[tuple[bool, str], tuple[int, int]] = {
        (parameter.is_result, leaf.name): (index, parameter.offset_of(leaf))
        for index, parameter in enumerate(listed)
        for leaf in parameter.leaves
    }
    donors = {port.shares_with: position for position, port in enumerate(function.inputs.values())}
    leaves, end = [], function.scratch_bytes
    for is_result, side in enumerate((function.inputs, function.outputs)):
        for number, port in side.items():
            is_staged = is_result or number not in function.copied_inputs
            parameter, offset = places.get((bool(is_result), port.name), (None, 0))
            donor = donors.get(number) if is_result else None
            leaves.append(Leaf(port, parameter, offset, end if is_staged else None, donor))
            end += aligned(port.size) if is_staged else 0
    donated = [p.identifier for p in listed if any(x.shares_with is not None for x in p.leaves)]
    scratch_bytes = end + aligned(BOOKKEEPING_BYTES * len(leaves)) + ALIGNMENT
    return Entry(name, function, listed, leaves, end, scratch_bytes, donated)


def _for_the_runner(method: Method) -> dict[str, object]:
    inputs = [entry for entry in method.manifest["inputs"] if "weight" not in entry]
    return functions.without_checks(method.manifest) | {"inputs": inputs, "embedded_weights": []}
