"""The folder that jax_to_cc writes: what it holds, and how it replaces an earlier one."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from jax_to_ir.cc import cmake_variables, runtime_sources
from jax_to_ir.cc.runtime_sources import Sources
from jax_to_ir.command import termination
from jax_to_ir.errors import UserError
from jax_to_ir.native.emit.files import Files

CMAKE_DIRECTORY = Path(__file__).with_name("cmake")
# It also marks a folder as ours to replace.
_LIBRARY_CMAKE = "RulesJaxLibrary.cmake"


def contents(name: str, files: Files, sources: Sources) -> dict[str, bytes]:
    texts = {each.path: each.text for each in sources.microkernels}
    texts |= {path: runtime_sources.read(path) for path in sources.plain}
    included = runtime_sources.included_by([*texts.values(), files.source.decode()])
    texts |= {path: _with_guard(path) for path in (*included, *runtime_sources.public_headers())}
    if runtime_sources.FFI in sources.plain:
        headers = (runtime_sources.ffi_directory() / "xla/ffi/api").iterdir()
        texts |= {f"xla/ffi/api/{path.name}": path.read_text() for path in headers}
    texts[_LIBRARY_CMAKE] = (CMAKE_DIRECTORY / _LIBRARY_CMAKE).read_text()
    texts["CMakeLists.txt"] = (
        "# jax_to_cc generated this folder, and replaces all of it when it runs again.\n"
        f"cmake_minimum_required(VERSION 3.23)\nproject({name} CXX)\n\n"
        f"{cmake_variables.of_library(sources)}\n"
        f"include({_LIBRARY_CMAKE})\n"
        f'rules_jax_library({name} "" "${{CMAKE_CURRENT_SOURCE_DIR}}")\n'
    )
    generated = {".h": files.header, ".cc": files.source}
    generated |= {".data.o": files.data, ".kernels.o": files.kernels}
    return {path: text.encode() for path, text in texts.items()} | {
        name + suffix: content for suffix, content in generated.items()
    }


def check_replaceable(folder: Path) -> None:
    """CMake makes the directories of a build's files before it runs a command."""
    if not folder.exists() or (folder / _LIBRARY_CMAKE).exists():
        return
    if not folder.is_dir() or any(each.is_file() for each in folder.rglob("*")):
        raise UserError(f"{folder} holds files that jax_to_cc did not write. Choose another folder")


def replace(folder: Path, files: Mapping[str, bytes]) -> None:
    """All of it, or nothing. An unchanged file keeps its time, so is not compiled again."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".jax_to_cc.", dir=folder.parent))
        with termination.cleaning_up(lambda: shutil.rmtree(staging, ignore_errors=True)):
            for path, content in files.items():
                old, new = folder / path, staging / "new" / path
                new.parent.mkdir(parents=True, exist_ok=True)
                new.write_bytes(content)
                if old.is_file() and old.read_bytes() == content:
                    os.utime(new, ns=(old.stat().st_atime_ns, old.stat().st_mtime_ns))
            with termination.deferred():
                if folder.exists():
                    folder.rename(staging / "old")
                (staging / "new").rename(folder)
    except OSError as error:
        raise UserError(f"cannot write --output_dir={folder}: {error.strerror}") from None


def _with_guard(header: str) -> str:
    """To `#pragma once`, the copies in two folders would be two headers."""
    macro = "RULES_JAX_" + re.sub(r"\W", "_", header).upper()
    before, pragma, after = runtime_sources.read(header).partition("#pragma once\n")
    return f"{before}#ifndef {macro}\n#define {macro}\n{after}#endif\n" if pragma else before
