"""Errors that are the user's to fix, and tracebacks that show only the user's code."""

import difflib
import errno
import os
import sysconfig
import tempfile
import traceback
from collections.abc import Iterable
from pathlib import Path

_OWN_DIRECTORY = str(Path(__file__).parent) + os.sep
_INTERNAL_PACKAGES = ("/site-packages/jax/", "/site-packages/jaxlib/", "/site-packages/absl/")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class UserError(ValueError):
    """Its message names the cause and the fix, so it is shown without a traceback."""


class WriteError(UserError):
    """A temporary file could not be written, which is no fault of the program's."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a space before it, or nothing."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def cannot_write(problem: str) -> WriteError:
    """For a temporary file. `problem` has the path and the system's reason."""
    return WriteError(f"{problem}. Make room there, or set TMPDIR to another directory")


def for_full_disk(error: BaseException) -> BaseException:
    """A UserError in place of the OSError of a full disk, and any other error as it is."""
    if not isinstance(error, OSError) or error.errno not in _NO_ROOM:
        return error
    # A failed write() names no file. OutputFiles reports all that is not temporary.
    place = error.filename or f"into {tempfile.gettempdir()}"
    return cannot_write(f"cannot write {place}: {os.strerror(error.errno)}")


def is_internal(path: str) -> bool:
    """Whether a file is part of this tool, of JAX or of Python."""
    if path.startswith((_OWN_DIRECTORY, "<")) or any(part in path for part in _INTERNAL_PACKAGES):
        return True
    return path.startswith(sysconfig.get_paths()["stdlib"] + os.sep) and not is_library(path)


def is_library(path: str) -> bool:
    return "site-packages/" in path


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [f for f in traceback.extract_tb(error.__traceback__) if not is_internal(f.filename)]


def innermost_user_line(error: BaseException) -> str | None:
    """As `path:line`, with the line of an installed library that it led to."""
    frames = user_frames(error)
    if not frames:
        return None
    own = [frame for frame in frames if not is_library(frame.filename)] or frames
    line, innermost = (f"{each[-1].filename}:{each[-1].lineno}" for each in (own, frames))
    return with_library_line(line, innermost)


def with_library_line(own: str, innermost: str) -> str:
    if innermost == own:
        return own
    return f"{own} (inside site-packages/{innermost.rpartition('site-packages/')[2]})"


def describe(error: BaseException) -> str:
    """What the command prints for `error`."""
    if isinstance(error, UserError):
        return f"jax_to_ir: {error}\n"
    frames = user_frames(error)
    message = "".join(traceback.format_exception_only(error))
    if not frames:
        return f"jax_to_ir: {message}"
    return f"Traceback (most recent call last):\n{''.join(traceback.format_list(frames))}{message}"
