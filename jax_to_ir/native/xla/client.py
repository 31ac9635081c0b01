"""Runs the pinned jaxlib in a process of its own, so that a crash of XLA still gets a message."""

import contextlib
import dataclasses
import multiprocessing
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.native.xla import messages


class XlaError(UserError):
    """XLA refused a function, or crashed on it."""


@dataclasses.dataclass(frozen=True)
class Python:
    """An interpreter, and its import path after the pinned jaxlib."""

    executable: str
    path: Sequence[str]

    @staticmethod
    def this_one() -> "Python":
        return Python(sys.executable, list(sys.path))


def identity() -> str:
    """As a header and a profile name the XLA."""
    (installed,) = messages.jaxlib_directory().glob("jaxlib-*.dist-info")
    return installed.stem.replace("-", " ")


class Jaxlib(contextlib.AbstractContextManager["Jaxlib"]):
    """It starts at once, so that XLA loads while the caller does. server.py has the methods."""

    def __init__(self, python: Python | None = None) -> None:
        self._python = python or Python.this_one()
        self._start()

    def to_hlo(self, stablehlo: bytes, is_dynamic: bool = False) -> bytes:
        return bytes(self._call("to_hlo", stablehlo, is_dynamic))

    def to_text(self, module: bytes) -> str:
        return str(self._call("to_text", module))

    def compile(self, module: bytes, targets: Sequence[str], options: str, threads: int) -> bytes:
        return bytes(self._call("compile_hlo", module, targets, options, threads))

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._server.close()
        self._log.close()

    def _start(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._server, its_end = multiprocessing.Pipe()
        # Nothing of the build host may reach XLA's choices.
        widest = "AVX2" if platform.machine() == "x86_64" else "NEON"
        python, server = self._python, "jax_to_ir.native.xla.server"
        options = "-BPSm" if sys.dont_write_bytecode else "-PSm"
        variables = {
            "PYTHONPATH": os.pathsep.join([str(messages.jaxlib_directory()), *python.path]),
            "TF_CPP_MIN_LOG_LEVEL": "1",
            "XLA_FLAGS": f"--xla_cpu_max_isa={widest}",
        }
        with its_end:
            self._process = subprocess.Popen(
                [python.executable, options, server, str(its_end.fileno())],
                env=os.environ | variables,
                pass_fds=[its_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            self._server.send((name, arguments))
            result, problem = self._server.recv()
        except (EOFError, ConnectionError):
            status = self._process.wait()
            self._log.seek(0)
            log = self._log.read().decode(errors="replace").partition("*** Check failure")[0]
            self.__exit__()
            self._start()
            raise XlaError(f"XLA crashed (status {status}): {log.strip()[-2000:]}") from None
        if problem:
            raise XlaError(problem)
        return result
