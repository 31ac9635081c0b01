"""An HLO module, as far as its text tells."""

import collections
import dataclasses
import functools
import math
import re
from collections.abc import Iterator

CALLING_ATTRIBUTES = (
    *("calls", "to_apply", "condition", "body", "select", "scatter"),
    *("true_computation", "false_computation", "branch_computations"),
)


def names_in(value: str) -> list[str]:
    """In an attribute that names computations."""
    return re.findall(r"[\w.-]+", value)


@dataclasses.dataclass(frozen=True)
class Array:
    dtype: str
    shape: tuple[int, ...]

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        digits = re.search(r"\d{1,3}", self.dtype)
        return self.count * max(int(digits[0]) // 8 if digits else 1, 1)

    @property
    def is_inexact(self) -> bool:
        return self.dtype.startswith(("f", "bf", "c"))

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


@dataclasses.dataclass(frozen=True)
class Frame:
    file: str
    line: int

    @property
    def is_library(self) -> bool:
        return "site-packages/" in self.file

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


# The outermost call first.
Stack = tuple[Frame, ...]


def own_frame(stack: Stack) -> Frame | None:
    """The innermost line of the user's own, or else of a library."""
    return next((f for f in reversed(stack) if not f.is_library), stack[-1] if stack else None)


@dataclasses.dataclass(eq=False)
class Instruction:
    name: str
    opcode: str
    # The result's leaves.
    arrays: list[Array]
    operands: list["Instruction"]
    # What stands in the parentheses of a constant or a parameter.
    literal: str
    attributes: dict[str, str]
    # JAX's scopes and then its primitive.
    path: str
    stack: Stack
    # Without its metadata.
    text: str

    @functools.cached_property
    def frame(self) -> Frame | None:
        return own_frame(self.stack)

    def numbers(self, attribute: str) -> list[int]:
        return [int(n) for n in re.findall(r"-?\d{1,19}", self.attributes.get(attribute, ""))]

    @property
    def target(self) -> str:
        return self.attributes.get("custom_call_target", "").strip('"')


@dataclasses.dataclass(eq=False)
class Computation:
    name: str
    instructions: list[Instruction]
    root: Instruction


@dataclasses.dataclass
class Module:
    name: str
    computations: dict[str, Computation]
    entry: Computation

    @functools.cached_property
    def instructions(self) -> dict[str, Instruction]:
        return {i.name: i for c in self.computations.values() for i in c.instructions}

    def called(self, instruction: Instruction, *attributes: str) -> list[Computation]:
        """The computations that `attributes` name, or all that the instruction calls."""
        values = [instruction.attributes.get(a, "") for a in attributes or CALLING_ATTRIBUTES]
        return [self.computations[name] for name in names_in(" ".join(values))]

    def inside(self, instruction: Instruction) -> Iterator[Computation]:
        """Each computation that the instruction calls, however indirectly, once."""
        pending, seen = self.called(instruction), set()
        while pending:
            if (computation := pending.pop(0)) not in seen:
                seen.add(computation)
                yield computation
                pending += [c for i in computation.instructions for c in self.called(i)]

    def source(self, instruction: Instruction) -> str:
        return str(next(iter(self.frames(instruction)), ""))

    def frames(self, instruction: Instruction) -> list[Frame]:
        return list(dict.fromkeys(filter(None, map(own_frame, self.stacks(instruction)))))

    def stacks(self, instruction: Instruction) -> list[Stack]:
        """The instruction's own first, then those of what was fused into it."""
        inner = [i for computation in self.inside(instruction) for i in computation.instructions]
        found = [i.stack for i in [instruction, *inner] if i.stack]
        if found or instruction.opcode != "dot":
            return found
        # XLA rebuilds some products without their line, and leaves that on a reshape of the result.
        readers = [
            i
            for user in self.users[instruction]
            for i in [user, *(j for c in self.called(user) for j in c.instructions)]
        ]
        return [i.stack for i in readers if i.stack and i.path.endswith("dot_general")][:1]

    @functools.cached_property
    def users(self) -> dict[Instruction, list[Instruction]]:
        users = collections.defaultdict(list)
        for instruction in self.instructions.values():
            for operand in instruction.operands:
                users[operand].append(instruction)
        return users
