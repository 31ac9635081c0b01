"""Profiles a jax_cc_library, tries other choices, and writes the profile that its build reads."""

import argparse
import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from jax_to_ir.command import exits
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import profile
from jax_to_ir.native.settings import Options
from jax_to_ir.native.targets import TARGETS
from jax_to_ir.parity import npy_files, reference
from jax_to_ir.signature.shapes import ArraySpec
from jax_to_ir.tune.candidates import Builder
from jax_to_ir.tune.search import Search, say


def _parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="jax_tune", description=__doc__)
    parser.add_argument(
        "inputs", nargs="*", metavar="NAME=VALUE", help="in place of seeded ones, as for NAME_run"
    )
    parser.add_argument("--runs", type=int, default=7, help="how many times each thing is measured")
    parser.add_argument("--seconds", type=float, default=0.1, help="the length of each timing")
    parser.add_argument(
        "--output", help="where the profile goes, if not to the library's `profile`"
    )
    # The rule sets these.
    for name in ("program", "manifest", "xla_tool", "cpu", "threads", "workspace_path", "advice"):
        parser.add_argument(f"--{name}", help=argparse.SUPPRESS)
    for name in ("custom_call_library", "compiler_flag"):
        parser.add_argument(f"--{name}", action="append", default=[], help=argparse.SUPPRESS)
    flags = parser.parse_intermixed_args()
    if flags.runs < 3 or not 0 < flags.seconds <= 3600:
        parser.error("--runs must be at least 3, and --seconds more than 0 and at most 3600")
    return flags


def _arguments(
    manifest: dict[str, Any], given: list[str], typed_in: Path, scratch: Path
) -> list[str]:
    values = dict(word.partition("=")[::2] for word in given)
    values = {
        name: f"@{typed_in / v[1:]}" if v.startswith("@") else v for name, v in values.items()
    }
    rng = np.random.default_rng(0)
    for index, entry in enumerate(manifest["inputs"]):
        if not values.keys() & {entry["name"], str(index)}:
            array = reference.random_array(rng, ArraySpec(entry["dtype"], tuple(entry["shape"])))
            values[entry["name"]] = f"@{npy_files.save(scratch / 'inputs', entry['name'], array)}"
    return [f"{name}={value}" for name, value in values.items()]


def main() -> None:
    flags = _parse_flags()
    typed_in = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ".")).absolute()
    workspace = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))
    output = typed_in / flags.output if flags.output else workspace / flags.workspace_path
    manifest = json.loads(Path(flags.manifest).read_text())
    options = Options(TARGETS[flags.cpu], int(flags.threads))
    with (
        OutputFiles({"output": str(output)}) as destinations,
        contextlib.closing(XlaTool(flags.xla_tool)) as xla,
        tempfile.TemporaryDirectory(prefix="jax_tune.") as name,
    ):
        scratch = Path(name)
        builder = Builder(
            Path(flags.program),
            manifest,
            options,
            xla,
            flags.custom_call_library,
            flags.compiler_flag,
            _arguments(manifest, flags.inputs, typed_in, scratch),
            scratch,
        )
        best, speedup = Search(builder, flags.runs, flags.seconds).run()
        found = profile.Profile(
            profile.subject_of(best.compiled, options, xla.identity), best.settings
        )
        destinations.publish({"output": found.to_text(speedup).encode()})
    say(
        f"{speedup:.2f} times as fast as the defaults."
        if speedup > 1
        else "Nothing beat the defaults."
    )
    say(f"Wrote {output}. {'' if flags.output else flags.advice}")


with exits.clean_exit("jax_tune"):
    main()
