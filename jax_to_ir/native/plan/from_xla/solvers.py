"""Tells the LAPACK calls whose results only JAX's least-squares solvers read."""

import re

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation

# JAX's functions whose results do not depend on the signs of the vectors inside them.
_SOLVER = re.compile(r"\bjit\(_(lstsq|pinv)\)")


class Solvers:
    def __init__(self, simplified: Graph) -> None:
        calls = (each for each in simplified.operations if each.target)
        self._outside = {_kind(call) for call in calls if not _SOLVER.search(call.location.scope)}

    def alone_use(self, call: Operation) -> bool:
        """XLA merges equal calls and keeps one's scope, so no like call may be outside a solver."""
        return bool(_SOLVER.search(call.location.scope)) and _kind(call) not in self._outside


def _kind(call: Operation) -> tuple[object, ...]:
    return call.target, *(element.shape for element in call.elements)
