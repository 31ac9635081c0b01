"""The tables of source locations that come before a module's computations."""

import re

from jax_to_ir.hlo.module import Frame, Stack
from jax_to_ir.hlo.scanner import STRING, Scanner, unquote

_TITLE = re.compile(r"\s*+(FileNames|FunctionNames|FileLocations|StackFrames)\b(?!\s*+[({])")
_ROW_NUMBER = re.compile(r"\s*+([0-9]{1,9})\b")
_NAME = re.compile(rf"\s*+({STRING})")
_RECORD = re.compile(r"\s*+\{((?:\s*+\w++\s*+=\s*+-?[0-9]{1,19}+)*+)\s*+\}")
_FIELD = re.compile(r"(\w++)\s*+=\s*+(-?\d++)")
# A deeper stack loses frames from its middle.
MAX_FRAMES = 256


def read(scanner: Scanner) -> dict[int, Stack]:
    """For each stack frame, the calls that lead to it and then itself."""
    files: dict[int, str] = {}
    locations: dict[int, Frame] = {}
    stacks: dict[int, Stack] = {}
    while title := scanner.take(_TITLE):
        while row := scanner.take(_ROW_NUMBER):
            number = int(row[1])
            if title[1].endswith("Names"):
                name = scanner.expect(_NAME, f"a quoted name in {title[1]}")[1]
                if title[1] == "FileNames":
                    files[number] = unquote(name)
                continue
            record = scanner.expect(_RECORD, f"{{name=number ...}} in {title[1]}")[1]
            fields = {key: int(value) for key, value in _FIELD.findall(record)}
            if title[1] == "FileLocations":
                file = files.get(fields.get("file_name_id", 0), "")
                locations[number] = Frame(file, fields.get("line", 0))
                continue
            frame = locations.get(fields.get("file_location_id", 0))
            # The text counts parents from 2, and gives a root 1.
            callers = stacks.get(fields.get("parent_frame_id", 0) - 1, ())
            if len(callers) == MAX_FRAMES:
                callers = callers[: MAX_FRAMES // 2] + callers[MAX_FRAMES // 2 + 1 :]
            stacks[number] = (*callers, frame) if frame else callers
    return stacks
