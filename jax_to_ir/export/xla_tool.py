"""The client of //cc_consumer:xla_tool, which holds the XLA that C++ will run."""

import contextlib
import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.errors import UserError, cannot_write


class XlaError(UserError):
    """XLA refused a program, or crashed on it."""


class XlaTool:
    """Starts at once, so that XLA loads while the caller imports jax."""

    def __init__(self, path: str) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [os.path.abspath(path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise UserError(f"cannot run --xla_tool={path}: {error.strerror}") from None

    @functools.cached_property
    def _greeting(self) -> dict[str, str]:
        return self._reply()

    @property
    def identity(self) -> str:
        return self._greeting["xla"]

    @property
    def stablehlo_version(self) -> str:
        """The newest that it reads."""
        return self._greeting["stablehlo"]

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def write_hlo(self, stablehlo: Path, constants: Path | None, proto: Path) -> None:
        """mlir/large_constants.py explains `constants`."""
        paths = {"stablehlo": stablehlo, "constants": constants or "", "proto": proto}
        self._ask(do="write_hlo", **{name: str(path) for name, path in paths.items()})

    def write_hlo_text(self, program: Path, path: Path) -> None:
        self._ask(do="write_hlo_text", program=str(program), path=str(path))

    def check(self, program: Path, shapes: Sequence[Any], libraries: Sequence[str]) -> None:
        """Loads and compiles `program` as a user's binary would, for inputs of these shapes."""
        self._ask(do="check", program=str(program), shapes=shapes, custom_calls=libraries)

    def list_large_constants(self, program: Path, directory: Path) -> None:
        """cc_consumer/xla/large_constants.h explains this and the next."""
        self._ask(do="list_large_constants", program=str(program), path=str(directory))

    def constants_to_parameters(
        self, program: Path, numbers: Sequence[int], stamp: str, result: Path
    ) -> None:
        paths = {"program": str(program), "path": str(result)}
        self._ask(do="constants_to_parameters", numbers=numbers, stamp=stamp, **paths)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()

    def _ask(self, **request: Any) -> None:
        assert self.identity and self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # The missing reply reports it.
            print(json.dumps(request), file=self._process.stdin, flush=True)
        self._reply()

    def _reply(self) -> dict[str, str]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            self._log.seek(0)
            log = self._log.read().decode(errors="replace").partition("*** Check failure")[0]
            raise XlaError(f"XLA crashed (status {status}): {log.strip()[-2000:]}")
        reply: dict[str, str] = json.loads(line)
        if reply.get("error", "").startswith("cannot write "):  # Not the program's fault.
            raise cannot_write(reply["error"])
        if "error" in reply:
            raise XlaError(reply["error"])
        return reply
