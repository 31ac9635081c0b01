"""Traces the operations of a module back to the user's lines, so that a refusal can name them."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any

from jax_to_ir import errors
from jax_to_ir.errors import UserError
from jax_to_ir.export import user_function
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations

_FRAME = re.compile(r'"((?:[^"\\]|\\.)+)":(\d+):\d+')


@dataclasses.dataclass(frozen=True)
class LocatedOperation:
    operation: ir.Operation
    # The locations of the calls that lead to the operation's function.
    callers: tuple[ir.Location, ...]

    @property
    def primitive(self) -> str:
        """The name of the JAX primitive that the operation was lowered from."""
        path = re.search(r'"([^"]*)"', str(self.operation.location))
        return path[1].rpartition("/")[2].rstrip(":") if path else ""

    @property
    def frames(self) -> list[str]:
        """Each as `path:line`, innermost first."""
        locations = (self.operation.location, *self.callers)
        found = [frame for location in locations for frame in _FRAME.findall(str(location))]
        return list(dict.fromkeys(f"{_unescape(path)}:{line}" for path, line in found))

    @property
    def users_line(self) -> str:
        """The innermost frame outside of the installed packages, if there is one."""
        frames = self.frames
        return next((frame for frame in frames if not errors.is_library(frame)), [*frames, ""][0])

    def refusal(self, problem: str, fn: Callable[..., Any]) -> UserError:
        """Starts with the user's line, or with that of `fn` if the operation has none."""
        frames = self.frames
        if not frames:
            return UserError(f"{user_function.location_of(fn)}: {problem}")
        first = self.users_line
        inside = f" (inside {frames[0]})" if first != frames[0] else ""
        callers = [f for f in frames[frames.index(first) + 1 :] if not errors.is_library(f)]
        outside = f" (called from {', '.join(callers)})" if callers else ""
        return UserError(f"{first}: {problem}{inside}{outside}")


def find(module: ir.Module, *names: str) -> Iterator[LocatedOperation]:
    """The operations with these names that `main` can reach."""
    functions = ir.SymbolTable(module.operation)
    # JAX shares one function among the calls of a jit, so only its callers have the user's frames.
    pending: list[tuple[str, tuple[ir.Location, ...]]] = [("main", ())]
    seen = {"main"}
    while pending:
        function, callers = pending.pop()
        for operation in operations.walk(functions[function].operation):
            if operation.name in names:
                yield LocatedOperation(operation, callers)
            elif (callee := operations.callee_of(operation)) and callee not in seen:
                seen.add(callee)
                pending.append((callee, (operation.location, *callers)))


def _unescape(text: str) -> str:
    """MLIR prints each byte beyond ASCII as a backslash and two hex digits."""
    raw = re.sub(rb"\\([0-9A-F]{2})", lambda match: bytes([int(match[1], 16)]), text.encode())
    return raw.decode(errors="replace")
