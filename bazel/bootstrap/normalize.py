"""Makes an installation the same bytes on every machine, so that machines can share a cache.

normalize.py python PREFIX DESTINATION: copies what the interpreter needs, and uv beside it.
normalize.py packages DIRECTORY: tidies what uv installed. Both compile bytecode.
"""

import contextlib
import os
import py_compile
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

_UNUSED = ("__pycache__", "config-*", "ensurepip", "idlelib", "site-packages", "test", "tkinter")
# Bytecode depends on what its process compiled before, so the split may not follow the cores.
_SHARDS = 4


def copy_python(prefix: Path, destination: Path) -> None:
    """Without symbolic links, which remote execution does not take inside a directory."""
    library = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}"
    ignored = shutil.ignore_patterns(*_UNUSED)
    shutil.copytree(prefix / library, destination / library, ignore=ignored)
    by_length = sorted(prefix.glob("lib/*.so.*"), key=lambda path: -len(path.name))
    sonames = {path.resolve(): path for path in by_length}.values()
    for shared_library in (*sonames, *prefix.glob("lib/*.dylib")):
        shutil.copy(shared_library, destination / "lib")
    (destination / "bin").mkdir()
    shutil.copy(prefix / "bin/python3", destination / "bin")
    shutil.copy(prefix / "bin/uv", destination.parent)  # No action needs it.
    compile_bytecode(destination / library)


def tidy_packages(directory: Path) -> None:
    """Console scripts hold the interpreter's absolute path, and nothing here runs them."""
    for script in directory.glob("bin/*"):
        with script.open("rb") as file:
            if file.read(2) == b"#!":
                script.unlink()
    for path in directory.glob("*.dist-info/uv_*.json"):
        path.unlink()
    for record in directory.glob("*.dist-info/RECORD"):
        lines = record.read_bytes().splitlines(keepends=True)
        kept = [line for line in lines if (directory / os.fsdecode(line).split(",")[0]).exists()]
        record.unlink()  # It may be a hard link into uv's cache.
        record.write_bytes(b"".join(sorted(kept)))
    compile_bytecode(directory)


def compile_bytecode(directory: Path) -> None:
    """Halves the time of `import jax`."""
    command = [sys.executable, "-BSP", os.path.abspath(__file__), "shard"]
    environment = {"PYTHONHASHSEED": "0", "LC_ALL": "C.UTF-8"}
    shards = [
        subprocess.Popen([*command, str(index)], cwd=directory, env=environment)
        for index in range(_SHARDS)
    ]
    if any([shard.wait() for shard in shards]):  # noqa: C419
        sys.exit(f"could not compile the bytecode of {directory}")


def _compile_shard(index: int) -> None:
    warnings.simplefilter("ignore")
    sources = sorted(path for path in Path().rglob("*.py") if "tests" not in path.parts)
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    for source in sources[index::_SHARDS]:
        with contextlib.suppress(py_compile.PyCompileError):  # Wheels ship templates and Python 2.
            py_compile.compile(str(source), doraise=True, invalidation_mode=mode)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["python", prefix, destination]:
            copy_python(Path(prefix), Path(destination))
        case ["packages", directory]:
            tidy_packages(Path(directory))
        case ["shard", index]:
            _compile_shard(int(index))
