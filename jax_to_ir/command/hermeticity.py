"""Under Bazel, keeps the user's code to its declared files, and says what it has to declare."""

import os
import re
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any

from jax_to_ir.errors import UserError

# Libraries look here to learn about the machine.
_SYSTEM = ("/dev/", "/proc/", "/sys/")
_EVENTS = ("open", "socket.connect", "socket.getaddrinfo", "socket.sendto")
_DECLARE_DATA = "Add the file to `data`, and open it by its path from the workspace root"
# Native code raises no FileNotFoundError, so only its words tell.
_CANNOT_OPEN = re.compile(
    r"no such file|\bfile\b.{0,200}(not found|not exist|n't exist)"
    r"|\b(can ?not|can't|could ?n[o']t|unable to|failed to|error) "
    r"(open|(read|find|load)(ing)?\b.{0,200}\bfile)",
    re.IGNORECASE,
)


def advice(error: BaseException) -> str | None:
    """For an error that comes of an undeclared input."""
    if isinstance(error, ImportError) and error.name == "tensorflow":
        return 'Add "@rules_jax//:tensorflow" to `deps`.'
    if isinstance(error, ImportError):
        return "Add the module's file to `srcs`, or its library or packages to `deps`."
    # A library may wrap it in an error of its own.
    causes = (error, error.__cause__, error.__context__)
    if any(isinstance(e, FileNotFoundError) or _CANNOT_OPEN.search(str(e)) for e in causes):
        return _DECLARE_DATA + " or beside __file__."
    return None


def enforce(tree: str, others: Sequence[str]) -> None:
    """From here on, code in `tree` reaches no network, and no old file but those and `others`.

    Bazel's sandbox lets an action read any absolute path, and a worker has no sandbox.
    """
    allowed = (tree + "/", *_SYSTEM, *others, *map(os.path.realpath, others))
    written: set[str] = set()

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not _is_asked_for_by(tree, caller := sys._getframe(1)):
            return
        if event != "open":
            raise UserError(f"a build has no network. Fetch it with Bazel. {_DECLARE_DATA}")
        # Python reads source files for tracebacks and warnings.
        if isinstance(arguments[0], int) or caller.f_globals.get("__name__") == "tokenize":
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if not os.path.isfile(path):
            written.add(path)
        elif path not in written and not any(
            p.startswith(allowed) for p in (path, os.path.realpath(path))
        ):
            raise UserError(f"{path} is not an input of this target. {_DECLARE_DATA}")

    sys.addaudithook(check)


def _is_asked_for_by(tree: str, frame: FrameType | None) -> bool:
    """What a library does as it is imported is its own affair."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if frame.f_code.co_filename.startswith(tree):
            return True
        frame = frame.f_back
    return False
