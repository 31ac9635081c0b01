"""What jax_to_cc tells the files in cmake/, as set() commands."""

import sys
from collections.abc import Mapping, Sequence

from jax_to_ir import source_tree
from jax_to_ir.cc import pinned, runtime_sources
from jax_to_ir.native.targets import Target


def of_library(sources: runtime_sources.Sources) -> str:
    targets = {each.target.microkernels: each.target for each in sources.microkernels}
    values = {
        "headers": runtime_sources.public_headers(),
        "sources": [*sources.plain, *(each.path for each in sources.microkernels)],
    }
    return _set(values | {f"flags_{name}": target.copts for name, target in targets.items()})


def of_any_library(target: Target) -> str:
    ffi = _set({"ffi_directory": [str(runtime_sources.ffi_directory())]})
    return of_library(runtime_sources.possible(target)) + ffi


def of_the_runner(target: Target) -> str:
    root = source_tree.ROOT
    values = {
        "python": [sys.executable],
        "runner_includes": [str(root), str(pinned.libraries() / "include")],
        "runner_sources": [str(root / path) for path in runtime_sources.of_the_runner(target)],
    }
    return _set(values)


def _set(values: Mapping[str, Sequence[str]]) -> str:
    return "".join(
        "\n  ".join([f"set(rules_jax_{name}", *(f"[==[{item}]==]" for item in items)]) + ")\n"
        for name, items in values.items()
    )
