"""The C++ names of the machine code that a generated source calls."""

import dataclasses
from collections.abc import Mapping

from jax_to_ir.native.emit.syntax import constant_name
from jax_to_ir.native.objects.own_code import OwnCode
from jax_to_ir.native.plan.expressions import Code, Node, TileFunction
from jax_to_ir.native.plan.steps import Loops
from jax_to_ir.native.settings import Options

# These give the same bits with vectors of any width, and gain from wider ones.
_HAVE_WIDER_VERSIONS = (
    *("attention", "gemm", "int8", "narrow"),
    *("sliding_depthwise", "softmax", "winograd"),
)


@dataclasses.dataclass
class Symbols:
    options: Options
    # The name in our object of each of XLA's symbols.
    of_xla: Mapping[str, str]
    own_code: OwnCode
    # Whether any name so far is chosen at run time, by the variable `is_wide`.
    has_wider_versions: bool = False
    # Whether any call so far reads the variable `has_vnni`.
    asks_for_vnni: bool = False

    def microkernel(self, family: str, dtype: str) -> str:
        """One of cc_consumer/native/kernels/microkernels.h."""
        name = f"{family}_{dtype}"
        plain = constant_name("microkernels", name)
        if self.options.wider_target and family in _HAVE_WIDER_VERSIONS:
            return self.either(constant_name("wider_microkernels", name), plain)
        return plain

    def has_vnni(self) -> str:
        self.asks_for_vnni = self.options.target.platform == "linux_x86_64"
        return "has_vnni" if self.asks_for_vnni else "false"

    def epilogue(self, function: TileFunction) -> str:
        plain = self.own_code.epilogue(function, self.options.target)
        wider = self.options.wider_target
        return self.either(self.own_code.epilogue(function, wider), plain) if wider else plain

    def straight_line(self, code: Code, is_wider: bool = False) -> str:
        wider = self.options.wider_target if is_wider else None
        return self.own_code.straight_line(code, wider or self.options.target)

    def loops(self, step: Loops) -> str:
        count, wider = len(step.arguments + step.results), self.options.wider_target
        plain = self.own_code.of_loops(step.nests, count, self.options.target)
        if not wider or not step.wider_nests:
            return plain
        return self.either(self.own_code.of_loops(step.wider_nests, count, wider), plain)

    def comparator(self, comparator: str | Node) -> str:
        if isinstance(comparator, str):
            return self.of_xla[comparator]
        return self.own_code.comparator(comparator, self.options.target)

    def either(self, wide: str, plain: str) -> str:
        self.has_wider_versions = True
        return f"(is_wide ? {wide} : {plain})"
