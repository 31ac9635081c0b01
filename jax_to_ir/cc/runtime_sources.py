"""Chooses the sources of the runtime that a generated library needs."""

import dataclasses
import importlib.metadata
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from jax_to_ir import source_tree
from jax_to_ir.native.emit.syntax import constant_name
from jax_to_ir.native.targets import TARGETS, Target

_NATIVE = "cc_consumer/native"
FFI = f"{_NATIVE}/hosted/ffi.cc"
# By a header of the runtime: the sources that only a call of one of its functions needs.
_KERNELS_BY_HEADER = {
    "attention.h": ["attention*.cc"],
    "convolution.h": ["*convolution*.cc", "depthwise*.cc", "windows.cc", "winograd.cc"],
    "factorizations.h": ["factorizations/*.cc"],
    "fft.h": ["fft.cc"],
    "sort.h": ["*sort.cc", "top_k.cc"],
    "spectral.h": ["spectral/*.cc", "factorizations/*.cc"],
}
_ALWAYS = [f"{_NATIVE}/{each}" for each in ("*.cc", "arch/*/*.cc", "methods/*.cc")]
_TO_SAVE_INPUTS = [
    f"{_NATIVE}/hosted/save_inputs.cc",
    *(f"cc_consumer/{name}.cc" for name in ("dtype", "internal/element", "signature", "tensor")),
    *(f"cc_consumer/formats/{name}.cc" for name in ("file", "npy_writer")),
]
_ONLY_FOR_PROGRAM = (
    *("cache_entry", "digest", "sha256"),
    *("custom_calls", "intermediates", "program_tool", "program_trace"),
)
# arch.h names some headers in macros.
_INCLUDE = re.compile(r'^#(?:include|define \w+) "(cc_consumer/[^"]+)"', re.MULTILINE)
_DECLARED_FUNCTION = re.compile(r"^\w[\w *:<>]* \*?([A-Z]\w*)\(", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Microkernel:
    """One source, compiled for one instruction set."""

    target: Target
    name: str

    @property
    def path(self) -> str:
        return f"microkernels/{self.target.microkernels}/{self.name}.cc"

    @property
    def text(self) -> str:
        return (
            f"#define RJ_MICROKERNELS {self.target.microkernels}\n"
            f"#define RJ_PANEL_BYTES {self.target.panel_bytes}\n"
            f"#define RJ_VECTOR_BYTES {self.target.vector_bytes}\n"
            f'#include "{_NATIVE}/kernels/microkernels/{self.name}.cc"\n'
        )


@dataclasses.dataclass(frozen=True)
class Sources:
    # Paths in the source tree.
    plain: Sequence[str]
    microkernels: Sequence[Microkernel]


def possible(target: Target) -> Sources:
    """All that any library for that target can need."""
    kernels = _matching([f"{_NATIVE}/kernels/*.cc"])
    kernels += [path for header in _KERNELS_BY_HEADER for path in _kernels_of(header)]
    plain = {*_matching(_ALWAYS), *kernels, *_for_threads(target)}
    if not target.is_bare_metal:
        plain |= {*_TO_SAVE_INPUTS, *_for_loading()}
    if target.has_custom_calls:
        plain.add(FFI)
    names = [path.stem for path in _microkernel_files()]
    targets = [target, *([TARGETS[target.wider]] if target.wider else [])]
    return Sources(sorted(plain), [Microkernel(each, name) for each in targets for name in names])


def needed(target: Target, generated: str, has_threads: bool, loads_weights: bool) -> Sources:
    """By what the `generated` source names."""
    words, every = set(re.findall(r"\w+::\w+|\w+", generated)), possible(target)
    optional, called = set(), set()
    for header in _KERNELS_BY_HEADER:
        optional.update(_kernels_of(header))
        if words.intersection(_DECLARED_FUNCTION.findall(read(f"{_NATIVE}/kernels/{header}"))):
            called.update(_kernels_of(header))
    unused = optional - called
    unused.update([] if has_threads else _for_threads(target))
    unused.update([] if loads_weights else _for_loading())
    unused.update([] if "hosted/ffi.h" in generated else [FFI])

    def is_named(each: Microkernel) -> bool:
        alias = "microkernels" if each.target is target else "wider_microkernels"
        return constant_name(alias, each.name) in words

    plain = [path for path in every.plain if path not in unused]
    return Sources(plain, list(filter(is_named, every.microkernels)))


def of_the_runner(target: Target) -> list[str]:
    """What NAME_run needs beside its library."""
    others = (*_ONLY_FOR_PROGRAM, "process_posix" if target.os == "wasi" else "process_wasi")
    own = [path for path in _matching(["cc_consumer/runner/*.cc"]) if Path(path).stem not in others]
    return [*own, *_for_loading(), *_for_threads(target)]


def ffi_directory() -> Path:
    """That of jax.ffi.include_dir(), with which users compile their handlers."""
    return Path(str(importlib.metadata.distribution("jaxlib").locate_file("jaxlib/include")))


def public_headers() -> list[str]:
    """Those that a generated header can include, and that of the prints."""
    names = ("c_interface", "instance", "loading", "pool", "print")
    return sorted(included_by(f'#include "{_NATIVE}/{name}.h"' for name in names))


def included_by(texts: Iterable[str]) -> set[str]:
    """Directly or not, on any platform."""
    found: set[str] = set()
    pending = list(texts)
    while pending:
        new = set(_INCLUDE.findall(pending.pop())) - found
        found |= new
        pending += map(read, new)
    return found


def read(path: str) -> str:
    return (source_tree.ROOT / path).read_text()


def _matching(patterns: Iterable[str]) -> list[str]:
    paths = (path for pattern in patterns for path in source_tree.ROOT.glob(pattern))
    return sorted(path.relative_to(source_tree.ROOT).as_posix() for path in paths)


def _microkernel_files() -> Iterator[PurePosixPath]:
    return map(PurePosixPath, _matching([f"{_NATIVE}/kernels/microkernels/*.cc"]))


def _kernels_of(header: str) -> list[str]:
    return _matching(f"{_NATIVE}/kernels/{pattern}" for pattern in _KERNELS_BY_HEADER[header])


def _for_threads(target: Target) -> list[str]:
    system = "posix" if target.os == "macos" else "linux"
    return [f"{_NATIVE}/hosted/pool.cc", f"{_NATIVE}/os/{system}.cc"] if target.has_threads else []


def _for_loading() -> list[str]:
    paths = _matching(["cc_consumer/formats/*.cc", f"{_NATIVE}/hosted/*weights.cc"])
    return [
        path
        for path in paths
        if path not in _TO_SAVE_INPUTS and PurePosixPath(path).stem not in _ONLY_FOR_PROGRAM
    ]
