"""Lists the files that an export read, as Make and Ninja take them."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/share")


class Recorder:
    """From when it is made, it notes each file that Python opens."""

    def __init__(self) -> None:
        self._opened: list[str] = []
        sys.addaudithook(self._note)

    def rule(self, target: str, checkpoints: Iterable[str]) -> bytes:
        """`checkpoints` are files or directories, which need not be read through Python."""
        modules = (getattr(m, "__dict__", {}).get("__file__") for m in list(sys.modules.values()))
        paths = {Path(each) for each in (*self._opened, *modules) if isinstance(each, str)}
        for checkpoint in map(Path, checkpoints):
            paths |= {checkpoint, *checkpoint.rglob("*")}
        ignored = (*_SYSTEM, tempfile.gettempdir())
        read = sorted(
            {path.absolute() for path in paths if path.suffix != ".pyc" and path.is_file()}
        )
        kept = (path for path in read if not any(map(path.is_relative_to, ignored)))
        return os.fsencode(f"{_escaped(target)}:{''.join(f' {_escaped(p)}' for p in kept)}\n")

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_RDWR):
                self._opened.append(os.path.abspath(path))


def _escaped(path: str | Path) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", str(path)).replace("$", "$$")
