"""Expands --flagfile as absl does, but in UTF-8 whatever the locale, and past a byte order mark."""

import os
from collections.abc import Iterator, Sequence

from absl import flags

_NAMES = ("--flagfile", "-flagfile")
_MAX_DEPTH = 64


def expand(arguments: Sequence[str], parents: Sequence[str] = ()) -> Iterator[str]:
    """`arguments`, with the lines of each flag file in its place."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in _NAMES:
            yield word
            continue
        path = os.path.expanduser(value if equals else next(words, ""))
        if len(parents) == _MAX_DEPTH:
            raise flags.Error(f"flag files are nested more than {_MAX_DEPTH} deep at {path}")
        if path not in parents:  # absl also skips a file that includes itself.
            yield from expand(_lines(path), [*parents, path])


def _lines(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = [line.strip() for line in file]
    except OSError as error:
        raise flags.CantOpenFlagFileError(
            f"cannot read --flagfile={path}: {error.strerror}"
        ) from None
    except UnicodeDecodeError:
        raise flags.CantOpenFlagFileError(
            f"the flag file {path} is not UTF-8; save it in that encoding"
        ) from None
    return [line for line in lines if line and not line.startswith(("#", "//"))]
