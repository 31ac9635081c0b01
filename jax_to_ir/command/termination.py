"""Ends a command on SIGTERM, SIGINT or SIGHUP with no process and no temporary file left.

The handler does the work itself. An exception raised from it would be lost in a user's `except:`,
or in JAX's garbage collection callback.
"""

import contextlib
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from jax_to_ir import errors

_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
# How long children may take to clean up after themselves.
_GRACE_SECONDS = 3

_cleanups: list[Callable[[], object]] = []


@contextlib.contextmanager
def cleaning_up(cleanup: Callable[[], object]) -> Iterator[None]:
    """Calls `cleanup` on leaving, and also if a signal ends the process inside `handled`."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        cleanup()
        _cleanups.remove(cleanup)


@contextlib.contextmanager
def handled() -> Iterator[None]:
    """Inside, these signals end the children, run the cleanups, and then end this process."""
    with _handling(_terminate):
        yield


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Holds these signals back, for a few quick steps that belong together."""
    received: list[int] = []
    try:
        with _handling(lambda number, _: received.append(number)):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


@contextlib.contextmanager
def own_temporary_directory() -> Iterator[str]:
    """Inside, all temporary files, even those of libraries and children, go into one directory.

    Yields the usual temporary directory, for a file that should outlast the command.
    """
    try:
        outer, variable = tempfile.gettempdir(), os.environ.get("TMPDIR")
    except FileNotFoundError as error:  # It could not write into any, as on a full disk.
        raise errors.cannot_write(str(error.strerror)) from None
    # Named before it is made, so that no signal finds it made but not yet to be removed.
    directory = os.path.join(outer, f"jax_to_ir.{os.urandom(6).hex()}")
    with cleaning_up(lambda: shutil.rmtree(directory, ignore_errors=True)):
        os.mkdir(directory, 0o700)
        tempfile.tempdir = os.environ["TMPDIR"] = directory
        try:
            yield outer
        finally:
            tempfile.tempdir = outer
            os.environ.pop("TMPDIR", None)
            os.environ.update({} if variable is None else {"TMPDIR": variable})


@contextlib.contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    # One that is ignored, as under nohup, stays so.
    numbers = [n for n in _SIGNALS if is_main and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, earlier[number])


def _terminate(number: int, _frame: object) -> None:
    for other in _SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    _end_children()
    for cleanup in reversed(_cleanups):
        with contextlib.suppress(OSError):
            cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process outlives that.


def _end_children() -> None:
    """Waits for them, or one could write a file after its directory was removed."""
    children = list(_children())
    for child in children:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in children:
        with contextlib.suppress(ChildProcessError):
            while not os.waitpid(child, os.WNOHANG)[0]:
                if time.monotonic() > deadline:
                    os.kill(child, signal.SIGKILL)
                time.sleep(0.01)


def _children() -> Iterator[int]:
    for status in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has just ended.
            if f"\nPPid:\t{os.getpid()}\n".encode() in (status / "status").read_bytes():
                yield int(status.name)
