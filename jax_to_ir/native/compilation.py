"""From an export's StableHLO, through the graph and its rewrites, to what XLA makes of that."""

import dataclasses
import functools
import hashlib
import json
import tempfile
from collections.abc import Set
from pathlib import Path

from jax_to_ir import stages
from jax_to_ir.errors import UserError, cannot_write
from jax_to_ir.native import large_constants
from jax_to_ir.native.fusion import (
    attention,
    attention_gradients,
    barriers,
    batches,
    donated_state,
    gemms,
    lookups,
    narrow_weights,
    reduction_tiles,
    reductions,
    softmax,
    sorts,
)
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.runtime_calls import RuntimeCalls
from jax_to_ir.native.graph import dimensions
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import rewritten
from jax_to_ir.native.large_arrays import calls as large_calls
from jax_to_ir.native.large_arrays import choice as large_arrays
from jax_to_ir.native.large_arrays import random_numbers
from jax_to_ir.native.plan import ports
from jax_to_ir.native.plan.compiled import Compilation, Json
from jax_to_ir.native.settings import Options
from jax_to_ir.native.simplify import arithmetic, guards, softplus, structure
from jax_to_ir.native.stacks.rewrite import unstacked
from jax_to_ir.native.straight_line import suitability
from jax_to_ir.native.symbolic import lowering
from jax_to_ir.native.symbolic.shapes import with_symbolic_shapes
from jax_to_ir.native.symbolic.specialization import specialized
from jax_to_ir.native.xla import client, hlo, kernel_hints
from jax_to_ir.native.xla.client import Jaxlib, XlaError
from jax_to_ir.native.xla.messages import message
from jax_to_ir.signature import stamp
from jax_to_ir.signature.call_targets import PREFIX

# XLA stops after as many.
_MOST_ROUNDS = 25
_if_fixed = functools.partial(lowering.only_where, False)


@dataclasses.dataclass(frozen=True)
class Function:
    """An exported function, simplified."""

    name: str
    manifest: Json
    graph: Graph
    # As the export had it, for reports: an HloModuleProto.
    original: bytes

    @property
    def digest(self) -> str:
        """Of its operations and shapes, which outlast moved lines and new weights."""
        listed = sorted(repr((o.opcode, o.target, o.type)) for o in self.graph.operations)
        return hashlib.sha256("\n".join(listed).encode()).hexdigest()[:16]


def read(stablehlo: Path, constants: Path | None, xla: Jaxlib) -> Function:
    stages.start(f"reading {stablehlo.name}")
    manifest = (stamp.read(stablehlo) or {}) | {"xla": client.identity()}
    dimensions.of(manifest).check_bounds(stablehlo.name.partition(".native.")[0])
    graph, original = read_graph(stablehlo, constants, manifest, xla)
    return Function(stablehlo.name, manifest, simplify(graph), original)


def read_graph(
    stablehlo: Path, constants: Path | None, manifest: Json, xla: Jaxlib
) -> tuple[Graph, bytes]:
    """As the user wrote it. The HloModuleProto has stand-ins for what is in `constants`, and
    each symbolic dimension at its bound."""
    ranges = dimensions.of(manifest).ranges
    try:
        module = xla.to_hlo(stablehlo.read_bytes(), is_dynamic=bool(ranges))
    except XlaError as error:
        raise UserError(f"XLA cannot read {stablehlo}: {error}") from None
    graph, _ = hlo.read(message("HloModuleProto").FromString(module))
    if ranges:
        inputs, outputs = ([port.shape for port in side] for side in ports.read(manifest))
        graph = structure.flattened(
            with_symbolic_shapes(structure.flattened(graph), inputs, outputs)
        )
        largest = specialized(graph, {name: highest for name, (_, highest) in ranges.items()})
        module = hlo.write(largest, {}).SerializeToString()
    return large_constants.fill_in(graph, constants), module


def simplify(graph: Graph) -> Graph:
    graph = flat = structure.flattened(graph)
    for _ in range(_MOST_ROUNDS):
        before, graph = graph, rewritten(graph, arithmetic.simplify)
        if graph is before:
            break
    graph = rewritten(graph, *guards.RULES)
    return graph if graph is flat else structure.flattened(graph)


def fuse(
    graph: Graph, manifest: Json, weights: Set[int], options: Options, calls: RuntimeCalls
) -> Graph:
    """Runs the matchers in order. What one takes, the later ones leave alone."""
    donated = _aliases(manifest)
    graph, settings = unstacked(graph, set(weights) - donated.keys()), options.settings
    has_loops = large_arrays.is_enabled(options)
    graph = rewritten(graph, softplus.derivative_to_logistic)
    if settings.choice("attention") == "one pass":
        if (tiled := attention_gradients.tile_gradients(graph)) is not graph:
            graph = structure.flattened(tiled)
        draft = Draft(graph, calls)
        attention.fuse_attention(draft, list(softmax.find_all(draft)))
        graph = draft.with_replacements()
    if has_loops:
        graph = random_numbers.to_calls(graph, calls, options)
    if suitability.is_enabled(options):
        graph = batches.across_lanes(graph, calls, options)
    draft = Draft(graph, calls)
    softmax.fuse_softmaxes(draft, list(softmax.find_all(draft)))
    gemms.fuse_gemms(
        draft, options, large_arrays.readers_of_gathered_rows(draft) if has_loops else set()
    )
    narrow_weights.keep_tables_narrow(draft)
    lookups.fuse_lookups(draft)

    graph = reduction_tiles.tile_reductions(
        rewritten(draft.finished(), _if_fixed(reductions.pooling_to_sum))
    )
    to_runtime = functools.partial(
        reductions.to_runtime, calls, settings.choice("reductions") == "xla"
    )
    to_radix_sort = functools.partial(sorts.to_radix_sort, calls)
    graph = rewritten(graph, _if_fixed(reductions.split_by_axes))
    fused = large_arrays.fusable_reductions(graph) if has_loops else set()
    graph = rewritten(graph, lambda old, each: None if each in fused else to_runtime(old, each))
    graph = rewritten(graph, _if_fixed(reductions.keep_sums_apart))
    graph = rewritten(graph, to_radix_sort, *map(_if_fixed, barriers.RULES))
    if suitability.is_enabled(options):
        graph = rewritten(graph, _keep_as_loop)
    graph = donated_state.keep_on_failure(graph, manifest, calls)
    if has_loops:
        graph = large_calls.to_calls(graph, donated, calls, options)
    if dimensions.of(manifest).names:
        graph = lowering.to_calls(graph, calls, manifest["needs"]["custom_calls"], options)
    return graph


def _aliases(manifest: Json) -> dict[int, int]:
    """For each donated input, the output that takes its place."""
    inputs, _ = ports.read(manifest)
    return {n: port.shares_with for n, port in enumerate(inputs) if port.shares_with is not None}


def _keep_as_loop(graph: Graph, loop: Operation) -> Operation | None:
    if loop.opcode != "while" or not suitability.suits_loop(loop):
        return None
    return loop.but(attributes={**loop.attributes, **kernel_hints.STAYS_A_LOOP})


def compile_function(
    function: Function,
    manifest: Json,
    weights: Set[int],
    options: Options,
    xla: Jaxlib,
    pass_dumps: Path | None = None,
) -> Compilation:
    """`weights` numbers the inputs that a class loads. `pass_dumps` gets each pass's HLO."""
    stages.start(f"finding what to fuse in {function.name}")
    calls = RuntimeCalls()
    graph, withheld = large_constants.withhold(
        fuse(function.graph, manifest, weights, options, calls)
    )
    graph, symbolic_bytes = lowering.opaque(graph) if dimensions.of(manifest).names else (graph, {})
    module = hlo.write(graph, _aliases(manifest)).SerializeToString()
    targets = [each.target for each in graph.operations if each.target.startswith(PREFIX)]
    targets += [*manifest["needs"]["custom_calls"], *manifest["needs"]["lapack"]]

    stages.start(f"compiling {function.name} with XLA")
    with tempfile.TemporaryDirectory() as temporary:
        dump = pass_dumps or Path(temporary)
        debug_options = [
            options.debug_options,
            f"xla_dump_to: {json.dumps(str(dump), ensure_ascii=False)}",
            'xla_dump_hlo_pass_re: ".*" xla_dump_hlo_as_text: true' if pass_dumps else "",
        ]
        try:
            serialized = xla.compile(module, targets, "\n".join(debug_options), options.threads)
        except XlaError as error:
            raise UserError(
                f'XLA cannot compile {function.name}: {error}. backend = "xla" has another XLA, '
                "which may run it"
            ) from None
        result = message("cpu.CompilationResultProto").FromString(serialized)
        kernels = [path.read_text() for path in sorted(dump.glob("*.ir-with-opt.ll"))]
    # XLA only logs a dump that it cannot write. A whole one ends with its metadata.
    if len(kernels) < len(result.object_files) or not all(ir.endswith("}\n") for ir in kernels):
        raise cannot_write(f"XLA cannot write its LLVM IR into {dump}")
    optimized, by_id = hlo.read(result.hlo_module.hlo_module)
    fused = (calls.steps, calls.missed, symbolic_bytes)
    return Compilation(function.graph, optimized, by_id, result, kernels, withheld, *fused)
