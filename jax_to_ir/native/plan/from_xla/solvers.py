"""Tells the LAPACK calls whose results only JAX's least-squares solvers read."""

import functools
import re

from jax_to_ir.native.plan.compiled import Compilation

# JAX's functions whose results do not depend on the signs of the vectors inside them.
_SOLVER = re.compile(r"\bjit\(_(lstsq|pinv)\)")


class Solvers:
    def __init__(self, compiled: Compilation) -> None:
        self._compiled = compiled

    def alone_use(self, name: str) -> bool:
        """XLA merges equal calls and keeps one's scope, so no like call may be outside a solver."""
        call = self._compiled.optimized.instructions[name]
        return (
            bool(_SOLVER.search(call.path))
            and (call.target, *call.arrays) not in self._calls_outside
        )

    @functools.cached_property
    def _calls_outside(self) -> set[tuple[object, ...]]:
        module = self._compiled.original
        calls, pending, seen = set(), [module.entry], {module.entry}
        while pending:
            for instruction in pending.pop().instructions:
                if _SOLVER.search(instruction.path):
                    continue
                if instruction.target:
                    calls.add((instruction.target, *instruction.arrays))
                called = set(module.called(instruction)) - seen
                seen |= called
                pending += called
        return calls
