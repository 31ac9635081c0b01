"""Puts a set of output files in place: all of them, or none."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from jax_to_ir.errors import UserError


class Destinations:
    """Claims its paths when entered, so that a bad one fails before the slow work."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        """`paths` maps a flag's name to its value."""
        self._given = dict(paths)
        self._paths = {flag: Path(os.path.abspath(path)) for flag, path in paths.items()}
        self._staged: dict[str, Path] = {}

    def __enter__(self) -> "Destinations":
        try:
            for flag in self._paths:
                with self._reporting(flag):
                    self._claim(flag)
        except UserError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for staged in self._staged.values():
            staged.unlink(missing_ok=True)

    def publish(self, sources: Mapping[str, Path]) -> None:
        for flag, path in self._paths.items():
            with self._reporting(flag):
                if flag in self._staged:
                    shutil.move(sources[flag], self._staged[flag])
                else:
                    with sources[flag].open("rb") as source, path.open("ab") as stream:
                        shutil.copyfileobj(source, stream)
        for flag, staged in self._staged.items():
            with self._reporting(flag):
                staged.replace(self._paths[flag])

    def _claim(self, flag: str) -> None:
        path = self._paths[flag]
        if path.is_dir() or self._given[flag].endswith("/"):
            raise UserError(f"cannot write --{flag}={self._given[flag]}: it names a directory")
        # Renaming over /dev/stdout or a pipe would replace it.
        if path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
            return
        path = self._paths[flag] = path.resolve()
        for other in self._staged:
            if self._paths[other] == path:
                raise UserError(f"--{other} and --{flag} are the same file, {self._given[flag]}")
        staged = path.with_name(f".jax_to_ir.{os.getpid()}.{flag}")
        staged.touch()
        self._staged[flag] = staged

    @contextlib.contextmanager
    def _reporting(self, flag: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"cannot write --{flag}={self._given[flag]}: {error.strerror}"
            ) from None
