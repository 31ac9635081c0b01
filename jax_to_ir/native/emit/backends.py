"""What each backend puts behind a library's interface: functions, objects and data."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.native import stack
from jax_to_ir.native.emit import functions
from jax_to_ir.native.emit.functions import Function
from jax_to_ir.native.emit.symbols import Symbols
from jax_to_ir.native.objects.kernels import kernel_object
from jax_to_ir.native.objects.own_code import OwnCode
from jax_to_ir.native.plan import ports, steps
from jax_to_ir.native.plan.buffers import Weight, aligned
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.plan.plan import EntryPoint, Plan, walk
from jax_to_ir.native.settings import Options
from jax_to_ir.native.shared_programs import SharedPrograms
from jax_to_ir.native.targets import Target

Json = dict[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Backend:
    name: str
    # One for each program.
    functions: Sequence[Function]
    kernel_object: bytes
    data: bytes
    data_symbol: str
    # The C symbol for each target of the user's custom calls.
    handlers: Sequence[tuple[str, str]]
    has_checks: bool
    prints: bool

    # For a class that loads weights: what writes them as the functions read them, and their size.
    prepare: Function | None = None
    weights_bytes: int = 0

    # Of the native backend.
    has_pool: bool = False
    kernels: Sequence[str] = ()
    comparators: Sequence[str] = ()
    epilogues: Sequence[str] = ()
    straight_lines: Sequence[str] = ()
    loops: Sequence[str] = ()
    # The LLVM IR of what we compile ourselves, which goes in one object with the data.
    own_ir: str = ""
    wider_target: Target | None = None
    asks_for_vnni: bool = False
    lapack_targets: Sequence[str] = ()
    origins: Sequence[steps.Origin] = ()
    stack_bytes: int = 0

    # Of the XLA backend: the offset and size of each program in `data`.
    programs: Sequence[tuple[int, int]] = ()


def native(plan: Plan, methods: Methods, kernels: Sequence[Sequence[str]], prefix: str) -> Backend:
    """`kernels` is what XLA compiled for each method."""
    manifests = [method.manifest for method in methods.all]
    fallbacks = (walk(step.fallback) for step in plan.steps_of(steps.StraightLine))
    every = [*plan.steps(), *(step for fallback in fallbacks for step, _ in fallback)]
    launched = {step.symbol for step in every if isinstance(step, steps.Kernel)}
    comparators = {
        sort.comparator for sort in plan.steps_of(steps.Sort) if isinstance(sort.comparator, str)
    }
    by_method = {method.name: ir for method, ir in zip(methods.all, kernels, strict=True)}
    compiled = kernel_object(by_method, launched | comparators, plan.options.target, prefix)
    of_xla = compiled.symbols
    own_code = OwnCode(prefix)
    symbols = Symbols(plan.options, of_xla, own_code)
    origins: list[steps.Origin] = []
    entries = zip(plan.entry_points, manifests, strict=True)
    made = [
        functions.native_function(f"Run{number}", *entry, symbols, origins)
        for number, entry in enumerate(entries)
    ]
    prepare = None
    if plan.preparation and plan.preparation.inputs:
        prepare = functions.native_function("Prepare", plan.preparation, None, symbols, [])
    frames = 1 + max(function.depth for function in filter(None, [*made, prepare]))
    lapack_calls = [call for call in plan.steps_of(steps.FfiCall) if not call.handler]
    stack_bytes = max(compiled.stack_bytes, own_code.stack_bytes(plan.options.target))
    return Backend(
        name="native",
        functions=made,
        kernel_object=compiled.content,
        data=plan.constants,
        data_symbol=f"{prefix}_data",
        handlers=_handlers(manifests),
        has_checks=_have_checks(plan.entry_points),
        prints=_print(manifests),
        prepare=prepare,
        weights_bytes=plan.weights_bytes,
        has_pool=plan.options.threads > 1,
        kernels=sorted(map(of_xla.__getitem__, launched)),
        comparators=[*sorted(map(of_xla.__getitem__, comparators)), *own_code.comparators.values()],
        loops=list(own_code.loops.values()),
        epilogues=list(own_code.epilogues.values()),
        straight_lines=list(own_code.straight_lines.values()),
        own_ir=own_code.to_ir(),
        wider_target=plan.options.wider_target if symbols.has_wider_versions else None,
        asks_for_vnni=symbols.asks_for_vnni,
        lapack_targets=sorted({call.target for call in lapack_calls}),
        origins=origins,
        stack_bytes=stack.bound(plan, stack_bytes, frames),
    )


def xla(options: Options, methods: Methods, shared: SharedPrograms, prefix: str) -> Backend:
    """XLA reads the loaded weights as they are stored."""
    manifests, weights = [method.manifest for method in methods.all], methods.weights
    *weight_offsets, weights_bytes = _offsets(port.size for port in weights)
    parts = [*shared.constants, *shared.programs]
    *offsets, _ = _offsets(map(len, parts))
    made, entries = [], []
    for number, manifest in enumerate(manifests):
        inputs, outputs = ports.read(manifest)
        loaded = methods.weights_of(methods.all[number])
        entries.append(
            EntryPoint(
                tuple(inputs), tuple(outputs), weights=loaded, sizes=ports.of_sizes(manifest)
            )
        )
        if _have_checks(entries[-1:]):  # What a failed call must leave as it was is staged.
            methods.all[number].dimensions.check_bounds(
                f"{methods.all[number].name}, which has checks,"
            )
        bound = {
            parameter: f"weights + {weight_offsets[weight.storage.index]}"
            for parameter, weight in loaded.items()
            if isinstance(weight.storage, Weight)
        }
        for parameter, constant in enumerate(shared.constants_of[number], start=len(inputs)):
            bound[parameter] = f"constants + {offsets[constant]}"
        made.append(functions.xla_function(entries[-1], manifest, number, bound))

    handlers = _handlers(manifests)
    for (target, first), (other_target, second) in itertools.pairwise(handlers):
        if target == other_target:
            raise UserError(
                f"the custom call {target!r} is {first} in one method and {second} in another, but "
                'XLA has one handler for a name. Rename one of them, or use backend = "native"'
            )
    spans = [(offset, len(part)) for offset, part in zip(offsets, parts, strict=True)]
    return Backend(
        name="xla",
        functions=made,
        kernel_object=kernel_object({}, set(), options.target, prefix).content,
        data=b"".join(piece for p in parts for piece in (p, bytes(aligned(len(p)) - len(p)))),
        data_symbol=f"{prefix}_data",
        handlers=handlers,
        has_checks=_have_checks(entries),
        prints=_print(manifests),
        prepare=functions.copying_function(weights, weight_offsets) if weights else None,
        weights_bytes=weights_bytes,
        programs=spans[len(shared.constants) :],
    )


def _offsets(sizes: Iterable[int]) -> list[int]:
    """Where each starts, and where the last ends."""
    return list(itertools.accumulate(map(aligned, sizes), initial=0))


def _handlers(manifests: Sequence[Json]) -> list[tuple[str, str]]:
    return sorted({pair for each in manifests for pair in each["needs"]["custom_calls"].items()})


def _print(manifests: Sequence[Json]) -> bool:
    return any(each["needs"].get("prints") for each in manifests)


def _have_checks(entries: Sequence[EntryPoint]) -> bool:
    return any(port.is_hidden for entry in entries for port in entry.outputs)
