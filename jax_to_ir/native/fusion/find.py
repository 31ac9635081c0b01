"""Runs the matchers in order. What one takes, the later ones leave alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from jax_to_ir.native.fusion import attention, donated_state, gemms, narrow_weights, softmax
from jax_to_ir.native.fusion.edits import Edits
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.settings import Options
from jax_to_ir.native.straight_line import suitability


def find_edits(
    computations: Sequence[tuple[Operation, ...]], manifest: Mapping[str, Any], options: Options
) -> Edits:
    graph, edits = Graph(computations), Edits()
    softmaxes = list(softmax.find_all(graph))
    if options.settings.choice("attention") == "one pass":
        attention.fuse_attention(graph, edits, softmaxes)
    softmax.fuse_softmaxes(graph, edits, softmaxes)
    gemms.fuse_gemms(graph, edits, options)
    narrow_weights.keep_tables_narrow(graph, edits)
    if suitability.is_enabled(options):
        for loop in graph.operations:
            if loop.opcode == "while" and suitability.suits_loop(loop):
                edits.keep_as_loop(loop)
    if "checks" in manifest:
        donated_state.keep_on_failure(graph, edits, manifest, options.has_methods)
    return edits
