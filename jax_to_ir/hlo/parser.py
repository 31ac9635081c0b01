"""Parses HLO text. It passes over what it does not know, so dumps of any XLA can be read."""

import re

from jax_to_ir.errors import UserError
from jax_to_ir.hlo.module import Array, Computation, Frame, Instruction, Module

MAX_CHARACTERS = 1 << 30

_STRING = r'"(?:[^"\\]|\\.)*+"'
_PUNCTUATION = re.compile(rf"{_STRING}|[(){{}}\[\],]")
_COMMENT = re.compile(r"/\*[^*]{0,99}\*/")
_ARRAY = re.compile(r"\b([a-z][a-z0-9]{0,20})\[([\d,<=? ]{0,1000})\]")
_INSTRUCTION = re.compile(r"\s*+(ROOT )?%?([\w.-]++) = (.*?) ([a-z][a-z0-9-]*+)\((.*)")
_COMPUTATION = re.compile(r"\s*+(ENTRY )?%?([\w.-]++) (?:\(.*)?\{\s*+")
_TABLE_ROW = re.compile(r"(\d{1,9}) (.*)")
_FIELD = re.compile(rf"\b(\w++)=({_STRING}|\d{{1,9}})")
_TABLES = ("FileNames", "FunctionNames", "FileLocations", "StackFrames")


def parse(text: str) -> Module:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"it has more than {MAX_CHARACTERS:,} characters")
    header = re.search(r"^HloModule %?([\w.-]+)", text, re.MULTILINE)
    if not header:
        raise UserError("it is not HLO text, which starts with `HloModule`")
    frames = _Frames()
    computations: dict[str, Computation] = {}
    entry = table = opening = root = None
    body: dict[str, Instruction] = {}
    for line in text[header.end() :].replace("\r\n", "\n").split("\n")[1:]:
        if opening and (match := _INSTRUCTION.fullmatch(line)):
            body[match[2]] = _instruction(match, body, frames)
            root = body[match[2]] if match[1] else root
        elif opening and re.fullmatch(r"\}(, \w+=.*)?", line.strip()) and body:
            instructions = list(body.values())
            computations[opening[2]] = Computation(
                opening[2], instructions, root or instructions[-1]
            )
            entry = computations[opening[2]] if opening[1] else entry
            opening, root, body = None, None, {}
        elif opening:
            continue
        elif line in _TABLES:
            table = line
        elif table and (match := _TABLE_ROW.fullmatch(line)):
            frames.add(table, int(match[1]), match[2])
        else:
            opening = _COMPUTATION.fullmatch(line)
    if opening or not entry:
        raise UserError("it is cut short: its ENTRY computation is missing or has no end")
    return Module(header[1], computations, entry)


class _Frames:
    """The tables of source locations that come before the computations."""

    def __init__(self) -> None:
        self._files: dict[int, str] = {}
        self._locations: dict[int, Frame] = {}
        self.by_id: dict[int, Frame | None] = {}

    def add(self, table: str, number: int, row: str) -> None:
        fields = {key: int(value) for key, value in _FIELD.findall(row) if value.isdigit()}
        if table == "FileNames":
            self._files[number] = _unquote(row)
        elif table == "FileLocations":
            file = self._files.get(fields.get("file_name_id", 0), "")
            self._locations[number] = Frame(file, fields.get("line", 0))
        elif table == "StackFrames":
            frame = self._locations.get(fields.get("file_location_id", 0))
            # The text counts parents from 2, and gives a root 1.
            parent = self.by_id.get(fields.get("parent_frame_id", 0) - 1)
            prefer_parent = parent and not parent.is_library and (not frame or frame.is_library)
            self.by_id[number] = parent if prefer_parent else frame


def _instruction(
    match: re.Match[str], earlier: dict[str, Instruction], frames: _Frames
) -> Instruction:
    _, name, shape, opcode, rest = match.groups()
    arguments, items = _split(rest)
    pairs = (item.partition("=") for item in items)
    attributes = {key.strip(): value.strip() for key, _, value in pairs if value}
    metadata = attributes.pop("metadata", "")
    fields = dict(_FIELD.findall(metadata))
    if (line := fields.get("source_line", "")).isdigit():
        frame: Frame | None = Frame(_unquote(fields.get("source_file", "")), int(line))
    else:
        number = fields.get("stack_frame_id", "")
        frame = frames.by_id.get(int(number)) if number.isdigit() else None

    has_literal = opcode in ("constant", "parameter")
    words = [] if has_literal else [_COMMENT.sub(" ", argument).split() for argument in arguments]
    names = [word[-1].lstrip("%") for word in words if word]
    return Instruction(
        name=name,
        opcode=opcode,
        arrays=[
            Array(dtype, tuple(int(size) for size in re.findall(r"\d{1,19}", sizes)))
            for dtype, sizes in _ARRAY.findall(shape)
        ],
        operands=[earlier[operand] for operand in names if operand in earlier],
        literal=",".join(arguments) if has_literal else "",
        attributes=attributes,
        # XLA joins the paths of operations that it merges.
        path=_unquote(fields.get("op_name", "")).partition(";jit(")[0],
        frame=frame,
        text=match[0].strip().replace(f", metadata={metadata}", ""),
    )


def _split(text: str) -> tuple[list[str], list[str]]:
    """The comma-separated items before the parenthesis that `text` closes, and those after."""
    arguments: list[str] = []
    attributes: list[str] = []
    items, depth, start = arguments, 0, 0
    for token in _PUNCTUATION.finditer(text):
        closes = token[0] in ")}]"
        if not depth and (closes or token[0] == ","):
            items.append(text[start : token.start()])
            items, start = attributes if closes else items, token.end()
        else:
            depth += (token[0] in "({[") - closes
    items.append(text[start:])
    return arguments, attributes


def _unquote(text: str) -> str:
    raw = text.removeprefix('"').removesuffix('"')
    if "\\" not in raw:
        return raw

    def unescape(escape: re.Match[bytes]) -> bytes:
        if escape[1][:1].isdigit():
            return bytes([int(escape[1], 8) % 256])
        return {b"n": b"\n", b"r": b"\r", b"t": b"\t"}.get(escape[1], escape[1])

    encoded = raw.encode(errors="replace")
    return re.sub(rb"\\([0-7]{1,3}|[^89])", unescape, encoded).decode(errors="replace")
