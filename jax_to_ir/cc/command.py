"""The jax_to_cc command."""

import dataclasses
import importlib.util
import platform
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from jax_to_ir import stages
from jax_to_ir.command import exits, flag_parser
from jax_to_ir.errors import UserError
from jax_to_ir.native.targets import PLATFORMS, TARGETS, Target
from jax_to_ir.signature import stamp

_USAGE = "jax_to_cc --class_name=robot::Controller --method=Step=step.mlirbc --output_dir=DIR"
_FLAGS: flag_parser.Definitions = {
    "method": ([], "NAME=FILE, where jax_to_ir wrote FILE with --ir_format=STABLEHLO."),
    "output_dir": (None, "The folder to write. Its name is that of the header and the library."),
    "class_name": (None, "The class, with its namespaces. The default is that name in CamelCase."),
    "target": (None, f"One of {', '.join(TARGETS)}. The default is for this kind of machine."),
    "threads": (1, "How many threads work on the large operations of one call."),
    "profile": (None, "A file of settings that jax_tune wrote."),
    "cmake_dir": (False, "Only print the directory for CMake's RulesJax_DIR."),
    # CMake needs the list of sources before the function is exported, so it gets all that are
    # possible. Those that are not needed are then empty.
    "print_possible_sources": (False, ""),
    "with_possible_sources": (False, ""),
    "print_runner_sources": (False, ""),
}
_HOSTS = {
    ("Darwin", "arm64"): "macos_arm64",
    ("Linux", "aarch64"): "linux_aarch64",
    ("Linux", "x86_64"): "linux_x86_64",
}


def main() -> None:
    values, others = flag_parser.parse(_USAGE, _FLAGS)
    if others:
        flag_parser.refuse(_USAGE, f"it takes only flags, not {others[0]!r}")
    with exits.clean_exit("jax_to_cc"), stages.reported("jax_to_cc"):
        if not all(map(importlib.util.find_spec, ("jinja2", "llvmlite", "pip"))):
            raise UserError('it needs more packages: pip install "jax-to-ir[cc]"')
        from jax_to_ir.cc import cmake_variables, folder

        if values.cmake_dir:
            print(folder.CMAKE_DIRECTORY)
        elif values.print_possible_sources:
            print(cmake_variables.of_any_library(_target(values)))
        elif values.print_runner_sources:
            print(cmake_variables.of_the_runner(_target(values)))
        elif not values.method or not values.output_dir:
            flag_parser.refuse(_USAGE, "--method and --output_dir are required")
        else:
            _write_library(values)


def _write_library(values: flags.FlagValues) -> None:
    from jax_to_ir.cc import folder, pinned, runtime_sources
    from jax_to_ir.native import compilation, missed_paths
    from jax_to_ir.native.emit.library import native_library
    from jax_to_ir.native.library import Library
    from jax_to_ir.native.plan.methods import Methods
    from jax_to_ir.native.settings import Options
    from jax_to_ir.native.xla.client import Jaxlib

    target, exports = _target(values), _exports(values.method)
    output = Path(values.output_dir).resolve()
    if not re.fullmatch(r"[A-Za-z][\w.-]*", output.name, re.ASCII):
        raise UserError(f"{output.name!r} cannot name a library. Use letters, digits, _ . and -")
    if values.profile and not Path(values.profile).is_file():
        raise UserError(f"--profile={values.profile} is no file")
    folder.check_replaceable(output)
    with Jaxlib(pinned.jaxlib(Path(tempfile.mkdtemp()))) as xla:
        functions = [compilation.read(each, _constants_of(each), xla) for each in exports.values()]
        methods = Methods.named(list(exports), [each.manifest for each in functions])
        described = Library(methods, functions, Options(target, values.threads))
        plan, compiled = described.plan(described.tuned(values.profile), xla)
    sys.stderr.write(missed_paths.note_for(plan.entry_points, compiled))

    stages.start("writing its source and objects")
    in_camel_case = "".join(word[:1].upper() + word[1:] for word in re.split("[_.-]", output.name))
    kernels = [each.kernels for each in compiled]
    files = native_library(values.class_name or in_camel_case, methods, plan, kernels)
    loads_weights = bool(methods.weight_entries) and not target.is_bare_metal
    sources = runtime_sources.needed(
        target, files.source.decode(), values.threads > 1, loads_weights
    )
    contents = folder.contents(output.name, files, sources)
    contents |= pinned.library_headers() if loads_weights else {}
    if values.with_possible_sources:
        possible = runtime_sources.possible(target)
        paths = [*possible.plain, *(each.path for each in possible.microkernels)]
        contents = dict.fromkeys(paths, b"") | contents | {f"{output.name}_run.cc": files.main}
    folder.replace(output, contents)


def _target(values: flags.FlagValues) -> Target:
    name = values.target or _HOSTS.get((platform.system(), platform.machine()), "")
    if not (target := TARGETS.get(name) or PLATFORMS.get(name)):
        raise UserError(f"--target must be one of {', '.join(TARGETS)}, not {name!r}")
    most_threads = 1024 if target.has_threads else 1
    if not 1 <= values.threads <= most_threads:
        raise UserError(f"--threads must be 1 to {most_threads} for {name}, not {values.threads}")
    # It is a shared library of 28 MB, which the folder would have to ship.
    return dataclasses.replace(target, has_openblas=False)


def _exports(methods: Sequence[str]) -> dict[str, Path]:
    exports = {}
    for name, _, file in (each.partition("=") for each in methods):
        if not file or name in exports:
            raise UserError(f"give each method once, as --method=NAME=FILE, and check {name!r}")
        exports[name] = path = Path(file)
        if stamp.format_of(path) != "STABLEHLO":
            raise UserError(f"{file} is no file that jax_to_ir --ir_format=STABLEHLO wrote")
        if not stamp.is_intact(path):
            raise UserError(f"{file} is damaged. Export it again")
        manifest = stamp.read(path) or {}
        if manifest["platforms"] != ["cpu"]:
            raise UserError(f"{file} is not for the CPU alone. Export it without --platforms")
    return exports


def _constants_of(export: Path) -> Path | None:
    path = export.with_name(f"{export.name}.constants")
    return path if path.is_file() else None
