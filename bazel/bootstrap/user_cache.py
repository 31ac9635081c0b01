"""Directories in the user's cache that are either complete or made again."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path


class BootstrapError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(f"rules_jax: {message}", file=sys.stderr, flush=True)


def root() -> Path:
    chosen = os.environ.get("RULES_JAX_CACHE")
    if chosen:
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rules_jax"


def ensure(name: str, key: str, fill: Callable[[Path], None]) -> Path:
    """Returns the directory for `name` and `key`, calling `fill` on it if it is not complete.

    It is filled in place, because conda packages embed their own path. The marker is written last,
    so an interrupted run leaves a directory that the next run replaces.
    """
    import fcntl  # Windows has none, and must get as far as being told that it is not supported.

    directory = root() / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    marker = directory / ".complete"
    if marker.exists():
        return directory
    try:
        root().mkdir(parents=True, exist_ok=True)
        lock = open(f"{directory}.lock", "w")  # noqa: SIM115
    except OSError as error:
        raise BootstrapError(
            f"cannot write to {root()} ({error.strerror}); set RULES_JAX_CACHE to another directory"
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process that is installing {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            # Children keep the lock, so an orphan of a killed run can't write into the next one.
            os.set_inheritable(lock.fileno(), True)
            fill(directory)
            marker.touch()
    return directory
