"""Opens a shared library, and holds what its methods share."""

import ctypes
import mmap
import os
import re
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jax_to_ir.loader import c_interface
from jax_to_ir.loader.methods import LibraryError, Method

StrPath = str | os.PathLike[str]
# Every generated class defines this symbol, after its C name.
_MARKER = b"_is_the_C_name_of_two_libraries_so_change_a_class_name"


def load_library(
    path: StrPath,
    weights: Sequence[StrPath] = (),
    threads: int = 1,
    class_name: str | None = None,
) -> Any:
    """An object with the library's methods, which any number of threads may call at once.

    Args:
      path: A shared library that holds a class with `programs` or METHODS.
      weights: Its checkpoint files, each PATH or ARGUMENT=PATH, if it loads them.
      threads: How many work on one call, if the library was built with threads.
      class_name: The class, if the file holds several.
    """
    try:
        shared = ctypes.CDLL(os.path.abspath(path))
    except OSError as error:
        raise LibraryError(str(error)) from None
    names = _classes_in(Path(path), shared)
    chosen = [name for name in names if (class_name or name).replace("::", "_") == name]
    if len(chosen) != 1:
        found = f"Set class_name to one of {names}" if names else "It has none with methods"
        raise LibraryError(f"cannot tell which class of {path} to load. {found}")
    files = [weights] if isinstance(weights, str | os.PathLike) else weights
    return _Library(_Contexts(shared, chosen[0], files, threads))


def _classes_in(path: Path, shared: ctypes.CDLL) -> list[str]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        ends = [found.start() for found in re.finditer(_MARKER, content)]
        symbols = {content[content.rfind(b"\0", 0, end) + 1 : end].decode() for end in ends}
    # Mach-O puts an underscore in front.
    names = {each.removeprefix("_") for each in symbols}
    return sorted(name for name in names if hasattr(shared, f"{name}_describe"))


class _Contexts:
    """One for each thread that calls, with scratch memory of its own."""

    def __init__(
        self, shared: ctypes.CDLL, prefix: str, weights: Sequence[StrPath], threads: int
    ) -> None:
        def function(name: str, result: Any) -> Any:
            found = getattr(shared, name)
            found.restype = result
            return found

        self.info = function(f"{prefix}_describe", ctypes.POINTER(c_interface.ClassInfo))().contents
        self._weights, self._pool, self._local = ctypes.c_void_p(), None, threading.local()
        if bool(weights) != bool(self.info.num_weights):
            needed = "needs" if self.info.num_weights else "takes no"
            raise LibraryError(f"{self.info.name.decode()} {needed} `weights`")
        if not 1 <= threads <= (1024 if hasattr(shared, "rules_jax_pool_create") else 1):
            raise LibraryError(f"{self.info.name.decode()} was not built for {threads} threads")
        _check(function(f"{prefix}_initialize", ctypes.c_char_p)())
        if weights:
            files = (ctypes.c_char_p * len(weights))(*map(os.fsencode, weights))
            load = function(f"{prefix}_load_weights", ctypes.c_char_p)
            _check(load(files, ctypes.c_size_t(len(files)), ctypes.byref(self._weights)))
            self._when_unused(function(f"{prefix}_release_weights", None), self._weights)
        if threads > 1:
            pool = function("rules_jax_pool_create", ctypes.c_void_p)(threads)
            self._pool = ctypes.c_void_p(pool)
            self._when_unused(function("rules_jax_pool_destroy", None), self._pool)

    def address(self) -> int:
        local = self._local
        if not hasattr(local, "context"):
            local.scratch = np.empty(self.info.scratch_bytes, np.uint8)
            local.context = c_interface.Context(
                local.scratch.ctypes.data, self._weights, self._pool
            )
        return ctypes.addressof(local.context)

    def _when_unused(self, release: Any, handle: ctypes.c_void_p) -> None:
        # At exit, a daemon thread may still be in a call.
        weakref.finalize(self, release, handle).atexit = False


class _Library:
    def __init__(self, contexts: _Contexts) -> None:
        for info in contexts.info.methods[: contexts.info.num_methods]:
            setattr(self, info.name.decode(), Method(info, contexts.address))


def _check(error: bytes | None) -> None:
    if error:
        raise LibraryError(error.decode(errors="replace"))
