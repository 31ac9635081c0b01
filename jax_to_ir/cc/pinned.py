"""Installs into the user's cache what Bazel would fetch: jaxlib, and two libraries' headers."""

import contextlib
import importlib.metadata
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import jax_to_ir
from jax_to_ir import source_tree
from jax_to_ir.errors import UserError
from jax_to_ir.native.xla.client import Python

_BOOTSTRAP = source_tree.ROOT / "bazel/bootstrap"
sys.path.append(str(_BOOTSTRAP))

import conda_programs  # noqa: E402
import user_cache  # noqa: E402

_LOCKS = [source_tree.ROOT / f"bazel/locks/jaxlib{end}.lock" for end in ("", "_dependencies")]
# The pinned Python, which is also the oldest that the pinned jaxlib runs on.
_PYTHON = (3, 12)


def jaxlib(scratch: Path) -> Python:
    """What runs the compiler's jaxlib, which native/xla/messages.py can then find."""
    (version,) = re.findall(r"^jaxlib==(\S+)", _LOCKS[0].read_text(), re.MULTILINE)
    own = importlib.metadata.distribution("jaxlib")
    if own.version == version:
        directory, python = Path(str(own.locate_file(""))), Python.this_one()
    else:
        with _installing():
            directory, executable = _own_environment(version)
        (scratch / "jax_to_ir").symlink_to(Path(jax_to_ir.__file__).parent)
        python = Python(executable, [])
    (scratch / "pinned_jaxlib").symlink_to(directory)
    sys.path.append(str(scratch))
    return Python(python.executable, [*python.path, str(scratch)])


def libraries() -> Path:
    """Its `include` has nlohmann/json and Boost, with which C++ reads checkpoints."""
    with _installing():
        return conda_programs.prefix("libraries")


def library_headers() -> dict[str, bytes]:
    """Those that the runtime can include."""
    root = libraries()
    listed = [root / line for line in (_BOOTSTRAP / "library_headers.txt").read_text().split()]
    files = (path for each in listed for path in (each, *each.rglob("*")) if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(files)}


def _own_environment(version: str) -> tuple[Path, str]:
    is_old = sys.version_info < _PYTHON
    python_version = ".".join(map(str, max(_PYTHON, sys.version_info[:2])))

    def install(directory: Path) -> None:
        user_cache.say(
            f"libraries are compiled with jaxlib {version}, and yours stays as it is. "
            f"Installing that version once, in {directory}"
        )
        command = [sys.executable, "-m", "pip", "install", f"--target={directory}"]
        command += ["--require-hashes", "--no-deps", "--only-binary=:all:", "--no-compile"]
        command += ["--disable-pip-version-check"]
        command += [f"--python-version={python_version}", "--ignore-requires-python"]
        command += [f"-r{lock}" for lock in _LOCKS]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
            raise UserError(f"pip cannot install it: {cause}. It needs the network once")

    key = [python_version, sysconfig.get_config_var("SOABI"), *map(Path.read_text, _LOCKS)]
    directory = user_cache.ensure("jaxlib", repr(key), install)
    executable = conda_programs.prefix("python") / "bin/python3" if is_old else sys.executable
    return directory, str(executable)


@contextlib.contextmanager
def _installing() -> Iterator[None]:
    try:
        yield
    except user_cache.BootstrapError as error:
        raise UserError(str(error)) from None
