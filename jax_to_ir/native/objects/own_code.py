"""Names the functions that rules_jax compiles itself, and collects their LLVM IR."""

from jax_to_ir.native.objects import (
    epilogues,
    instructions,
    llvm,
    loops,
    straight_line,
    thumb_stack,
)
from jax_to_ir.native.plan.expressions import Code, Node, TileFunction
from jax_to_ir.native.plan.loops import Nest
from jax_to_ir.native.targets import Target


class OwnCode:
    """Equal functions get one symbol."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.epilogues: dict[tuple[str, ...], str] = {}
        self.straight_lines: dict[tuple[str, ...], str] = {}
        self.loops: dict[tuple[str, ...], str] = {}
        self.comparators: dict[tuple[str, ...], str] = {}
        self._definitions: list[str] = []
        self._known: dict[tuple[object, str], str] = {}

    def epilogue(self, function: TileFunction, target: Target) -> str:
        if (function, target.cpu) not in self._known:
            parts = ("void", *epilogues.definition(function, target), _attributes(target))
            self._known[function, target.cpu] = self._define("epilogue", self.epilogues, parts)
        return self._known[function, target.cpu]

    def straight_line(self, code: Code, target: Target) -> str:
        if (code, target.cpu) not in self._known:
            parts = ("zeroext i1", *straight_line.definition(code), _attributes(target))
            self._known[code, target.cpu] = self._define(
                "straight_line", self.straight_lines, parts
            )
        return self._known[code, target.cpu]

    def of_loops(self, nests: tuple[Nest, ...], num_buffers: int, target: Target) -> str:
        if (nests, target.cpu) not in self._known:
            written = loops.definition(nests, num_buffers, target)
            parts = ("void", *written, _attributes(target))
            self._known[nests, target.cpu] = self._define("loops", self.loops, parts)
        return self._known[nests, target.cpu]

    def comparator(self, is_before: Node, target: Target) -> str:
        parts = ("zeroext i1", *loops.comparator(is_before, target), _attributes(target))
        return self._define("comparator", self.comparators, parts)

    def stack_bytes(self, target: Target) -> int:
        """On bare metal, the most that one of its loops or comparators uses."""
        if not target.is_bare_metal or not (self.loops or self.comparators):
            return 0
        return thumb_stack.deepest(llvm.assembly(llvm.parse(self.to_ir(), target), target))

    def to_ir(self) -> str:
        """It is empty if there are none."""
        return (
            "\n".join([*instructions.DECLARATIONS, *self._definitions]) if self._definitions else ""
        )

    def _define(
        self, kind: str, symbols: dict[tuple[str, ...], str], parts: tuple[str, ...]
    ) -> str:
        if parts not in symbols:
            symbol = symbols[parts] = f"{self._prefix}_{kind}{len(symbols)}"
            result, parameters, body, attributes = parts
            self._definitions.append(
                f"define hidden {result} @{symbol}({parameters}) {attributes} {{\n{body}\n}}"
            )
        return symbols[parts]


def _attributes(target: Target) -> str:
    bits = 8 * target.vector_bytes
    widths = f'"prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"'
    return f'nounwind "target-cpu"="{target.llvm_cpu}" {widths}'
