"""Splits long code into functions of bounded length.

The time to compile one function grows faster than its length, and so can its stack frame."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence, Set

from jax_to_ir.native.plan.buffers import Region
from jax_to_ir.native.stack import MOST_STEPS_IN_A_FUNCTION


@dataclasses.dataclass(frozen=True)
class Code:
    lines: Sequence[str] = ()
    # Those that the lines name.
    regions: Set[Region] = frozenset()
    # How many steps and calls of parts are in the lines.
    length: int = 0
    # How deep those calls nest.
    depth: int = 0


def joined(pieces: Iterable[Code]) -> Code:
    pieces = list(pieces)
    return Code(
        [line for piece in pieces for line in piece.lines],
        {region for piece in pieces for region in piece.regions},
        sum(piece.length for piece in pieces),
        max((piece.depth for piece in pieces), default=0),
    )


@dataclasses.dataclass
class Parts:
    """Of one function, whose parameters they all have."""

    prefix: str
    arguments: str
    # The declaration of the variable for each input and output.
    variables: Mapping[Region, str]
    # What each starts with.
    preamble: Sequence[str] = ()
    # The lines of each by its name, after those that it calls.
    functions: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    def sequence(self, pieces: Sequence[Code]) -> Code:
        """The pieces in order, as code of bounded length."""
        while sum(piece.length for piece in pieces) > MOST_STEPS_IN_A_FUNCTION:
            groups: list[list[Code]] = [[]]
            for piece in pieces:
                if sum(each.length for each in (*groups[-1], piece)) > MOST_STEPS_IN_A_FUNCTION:
                    groups.append([])
                groups[-1].append(piece)
            pieces = [self._call_of(joined(group)) for group in groups if group]
        return joined(pieces)

    def alternatives(self, sequences: Sequence[Code]) -> Sequence[Code]:
        """The sequences inside one loop or conditional, which are short together."""
        is_short = sum(each.length for each in sequences) < MOST_STEPS_IN_A_FUNCTION
        return sequences if is_short else [self._call_of(each) for each in sequences]

    def with_variables(self, code: Code) -> list[str]:
        declared = sorted(self.variables[r] for r in code.regions if r in self.variables)
        return [*self.preamble, *declared, *code.lines]

    def _call_of(self, code: Code) -> Code:
        name = f"{self.prefix}Part{len(self.functions)}"
        self.functions[name] = self.with_variables(code)
        line = f"if (const char* error = {name}({self.arguments})) return error;"
        return Code([line], length=1, depth=code.depth + 1)
