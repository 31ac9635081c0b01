"""Puts a set of output files in place: all of them, or none."""

import contextlib
import io
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from jax_to_ir.command import termination
from jax_to_ir.errors import UserError


class OutputFiles:
    """Claims its paths when entered, so that a bad one fails before the slow work."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        """`paths` maps a flag's name to its value."""
        self._given = dict(paths)
        self._paths = {flag: Path(os.path.abspath(path)) for flag, path in paths.items()}
        self._staged: dict[str, Path] = {}
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> "OutputFiles":
        with contextlib.ExitStack() as stack:
            stack.enter_context(termination.cleaning_up(self._remove_staged))
            for flag in self._paths:
                with self._reporting(flag):
                    self._claim(flag)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def publish(self, sources: Mapping[str, Path | bytes]) -> None:
        """Each source is the content, or a file that may be moved."""
        for flag, path in self._paths.items():
            source, staged = sources[flag], self._staged.get(flag)
            with self._reporting(flag):
                if staged and isinstance(source, Path):
                    shutil.move(source, staged)
                    continue
                content = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
                with content, (staged or path).open("ab") as stream:
                    shutil.copyfileobj(content, stream)
        with termination.deferred():
            for flag, staged in self._staged.items():
                with self._reporting(flag):
                    staged.replace(self._paths[flag])

    def _remove_staged(self) -> None:
        for staged in self._staged.values():
            with contextlib.suppress(OSError):  # It was published, or could not be made.
                staged.unlink()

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
        # Not the process's number, which each of Bazel's sandboxes gives out again.
        staged = self._staged[flag] = path.with_name(f".jax_to_ir.{os.urandom(6).hex()}.{flag}")
        staged.touch()

    @contextlib.contextmanager
    def _reporting(self, flag: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"cannot write --{flag}={self._given[flag]}: {error.strerror}"
            ) from None
