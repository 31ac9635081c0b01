"""Gives XLA's kernels our own functions of f32, where they would call the C library."""

import re

from jax_to_ir.native.objects.instructions import Value
from jax_to_ir.native.objects.wide_functions import WideFunctions

_OPCODES = {"cos": "cosine", "pow": "power", "sin": "sine"}
_NAMES = "acos|asin|atan2|cbrt|cos|pow|sin|tan"
_CALL = re.compile(rf"(\bcall [^@\n]*)@(?:llvm\.({_NAMES})\.(?:v(?!1f)(\d+))?f32|({_NAMES})f)\(")


def replaced(ir: str) -> str:
    definitions: dict[str, str] = {}

    def renamed(call: re.Match[str]) -> str:
        function, lanes = call[2] or call[4], int(call[3] or 1)
        name = f"@rules_jax.{function}.{lanes}"
        if name not in definitions:
            definitions[name] = _definition(name, _OPCODES.get(function, function), lanes)
        return f"{call[1]}{name}("

    ir = _CALL.sub(renamed, ir)
    return "\n".join([ir, *definitions.values()])


def _definition(name: str, opcode: str, lanes: int) -> str:
    parameters = [Value(f"%{x}", "f32", lanes) for x in "xy"[: 1 + (opcode in ("atan2", "power"))]]
    writer = WideFunctions()
    result = writer.wide_function(opcode, parameters)
    head = f"define internal {result.type} {name}({', '.join(map(str, parameters))})"
    # A call would keep the kernel's loop out of the vectors.
    return "\n".join([f"{head} alwaysinline {{", *writer.lines, f"ret {result}", "}"])
