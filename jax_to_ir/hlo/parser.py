"""Parses HLO text. Any opcode or attribute may appear, but every character must fit the grammar."""

import re

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import shapes, stack_frames, verifier
from jax_to_ir.hlo.module import Computation, Frame, Instruction, Module, Stack
from jax_to_ir.hlo.scanner import SHALLOW_BRACKETS, STRING, Scanner, unquote

MAX_CHARACTERS = 1 << 30

_NAME = r"%?([\w.-]++)"
_HEADER = re.compile(rf"\s*+HloModule\s++{_NAME}:?")
_END = re.compile(r"\s*+\Z")
_COMPUTATION = re.compile(rf"\s*+(ENTRY\s++)?{_NAME}\s*+(?=[({{])")
_ARROW = re.compile(r"\s*+->")
_OPEN_BODY = re.compile(r"\s*+\{")
_CLOSE_BODY = re.compile(r"\s*+\}")
_INSTRUCTION = re.compile(rf"\s*+((ROOT\s++)?{_NAME})\s*+=")
_OPCODE = re.compile(r"\s*+([a-z][a-z0-9-]*+)\s*+(?=\()")
_NO_OPERANDS = re.compile(r"\(\s*+\)")
_OPERAND = re.compile(rf"\s*+{_NAME}\s*+([,)])")
_BEFORE_SHAPE = re.compile(r"\s*+(?=\w++\s*+\[|b?\()")
# A value is a run of words, strings and brackets, with no white space between them.
_VALUE = re.compile(rf"(?:[\w.%?@:+-]++|<=|>|{STRING}|{SHALLOW_BRACKETS})*+")
_ATTRIBUTE = re.compile(rf"\s*+,(?:\s*+([\w.-]++)\s*+=\s*+({_VALUE.pattern}))?")
# XLA prints white space inside these values: `f32[2] {1, 2}` and `mesh['x'=2] {'x'}`.
_SPACED = {
    "literal": re.compile(r"\s++(?=\{)|(?<=\])\s++(?=[\w(-])"),
    "replica_groups": re.compile(r"\s++(?=\{)"),
    "device_ids": re.compile(r"\s++(?=\{)"),
}
# An unclosed `{` would take the rest of its computation, up to that one's `}`.
_INSTRUCTION_INSIDE = re.compile(r"\s=\s[\s(]{0,99}+\w++\[")
_FIELD = re.compile(rf"\b(\w++)\s*+=\s*+({STRING}|[0-9]{{1,9}})")


def parse(text: str) -> Module:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"it has more than {MAX_CHARACTERS:,} characters")
    if "HloModule" not in text:
        raise UserError(
            "it is not HLO text in UTF-8, which starts with `HloModule`. JAX prints that with "
            "`jax.jit(f).lower(x).compile().as_text()`"
        )
    return _Parser(text.replace("\r\n", "\n").replace("\r", "\n")).module()


class _Parser:
    def __init__(self, text: str) -> None:
        self._scanner = Scanner(text)
        self._stacks: dict[int, Stack] = {}
        self._starts: dict[Instruction, int] = {}

    def module(self) -> Module:
        scanner = self._scanner
        name = scanner.expect(_HEADER, "`HloModule` and a name")[1]
        self._attributes()
        computations: dict[str, Computation] = {}
        entry = None
        while True:
            self._stacks |= stack_frames.read(scanner)
            if entry and scanner.take(_END):
                break
            opening = scanner.expect(
                _COMPUTATION, "a computation or the end" if entry else "the ENTRY computation"
            )
            if opening[2] in computations:
                scanner.fail(f"there is another computation named {opening[2]}", opening.start(2))
            if opening[1] and entry:
                scanner.fail(f"{entry.name} is the ENTRY computation already", opening.start(1))
            computations[opening[2]] = self._computation(opening[2])
            entry = computations[opening[2]] if opening[1] else entry
        module = Module(name, computations, entry)
        for instruction, start in self._starts.items():
            if fault := verifier.fault_of(module, instruction):
                scanner.fail(f"the {instruction.opcode} {instruction.name} {fault}", start)
        return module

    def _computation(self, name: str) -> Computation:
        scanner = self._scanner
        if scanner.text[scanner.position] == "(":
            # The parameters, which the body repeats.
            scanner.skip_brackets()
            scanner.expect(_ARROW, "`->` and the computation's shape")
            shapes.read(scanner)
        scanner.expect(_OPEN_BODY, "the `{` of a computation")
        body: dict[str, Instruction] = {}
        root = None
        while not (body and scanner.take(_CLOSE_BODY)):
            opening = scanner.expect(
                _INSTRUCTION, "an instruction, as in `name = f32[2] add(a, b)`"
            )
            if opening[3] in body:
                scanner.fail(f"{name} has another instruction named {opening[3]}", opening.start(1))
            if opening[2] and root:
                scanner.fail(f"{root.name} is the ROOT of {name} already", opening.start(1))
            last = body[opening[3]] = self._instruction(opening[3], opening.start(1), body)
            root = last if opening[2] else root
        self._attributes()
        return Computation(name, list(body.values()), root or last)

    def _instruction(self, name: str, start: int, earlier: dict[str, Instruction]) -> Instruction:
        scanner = self._scanner
        arrays = shapes.read(scanner)
        opcode = scanner.expect(_OPCODE, "an opcode and its `(`")[1]
        literal, operands = "", []
        if opcode in ("constant", "parameter"):
            opening = scanner.position
            scanner.skip_brackets()
            literal = scanner.text[opening + 1 : scanner.position - 1].strip()
        else:
            operands = self._operands(earlier)
        attributes, (cut, resume) = self._attributes()
        fields = dict(_FIELD.findall(attributes.pop("metadata", "")))
        text = scanner.original[start:cut] + scanner.original[resume : scanner.position]
        instruction = Instruction(
            name=name,
            opcode=opcode,
            arrays=arrays,
            operands=operands,
            literal=literal,
            attributes=attributes,
            # XLA joins the paths of operations that it merges.
            path=unquote(fields.get("op_name", "")).partition(";jit(")[0],
            stack=self._stack(fields),
            text=" ".join(map(str.strip, text.split("\n"))) if "\n" in text else text,
        )
        self._starts[instruction] = start
        return instruction

    def _operands(self, earlier: dict[str, Instruction]) -> list[Instruction]:
        scanner = self._scanner
        if scanner.take(_NO_OPERANDS):
            return []
        scanner.position += 1
        operands = []
        while True:
            stated, match = None, scanner.take(_OPERAND)
            if not match:
                stated = shapes.read(scanner) if scanner.take(_BEFORE_SHAPE) else None
                match = scanner.expect(_OPERAND, "an operand's name and then `,` or `)`")
            operand = earlier.get(match[1])
            if not operand:
                problem = f"no earlier instruction of this computation is named {match[1]}"
                scanner.fail(problem, match.start(1))
            if stated is not None and stated != operand.arrays:
                scanner.fail(f"{match[1]} was defined with another shape", match.start(1))
            operands.append(operand)
            if match[2] == ")":
                return operands

    def _attributes(self) -> tuple[dict[str, str], tuple[int, int]]:
        """Also where the metadata starts and ends."""
        scanner, attributes = self._scanner, {}
        metadata = (scanner.position, scanner.position)
        while match := scanner.take(_ATTRIBUTE):
            key = match[1] or scanner.fail_expecting("an attribute, as in `name=value`")
            if key in attributes:
                scanner.fail(f"the attribute {key} is given twice", match.start(1))
            self._finish_value(key)
            value = scanner.text[match.start(2) : scanner.position]
            if "\n" in value and _INSTRUCTION_INSIDE.search(value):
                scanner.fail(f"a bracket in {key} is not closed", match.start(1))
            attributes[key] = value or scanner.fail_expecting(f"the value of {key}")
            if key == "metadata":
                metadata = (match.start(), scanner.position)
        return attributes, metadata

    def _finish_value(self, key: str) -> None:
        """Passes over what `_VALUE` stops at: deep brackets, and white space that belongs."""
        scanner = self._scanner
        while True:
            if key in _SPACED and scanner.take(_SPACED[key]):
                scanner.take(_VALUE)
            elif scanner.text.startswith(("(", "[", "{"), scanner.position):
                scanner.skip_brackets()
                scanner.take(_VALUE)
            else:
                return

    def _stack(self, metadata: dict[str, str]) -> Stack:
        if (line := metadata.get("source_line", "")).isdigit():
            return (Frame(unquote(metadata.get("source_file", "")), int(line)),)
        number = metadata.get("stack_frame_id", "")
        return self._stacks.get(int(number), ()) if number.isdigit() else ()
