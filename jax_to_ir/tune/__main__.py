"""Profiles a jax_cc_library, tries other choices, and writes the profile that its build reads."""

import functools
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jax_to_ir.command import exits, flag_parser
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError
from jax_to_ir.export.weights import safetensors_files
from jax_to_ir.export.weights.stored import StoredArray
from jax_to_ir.native import library, profile
from jax_to_ir.native.library import Library
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.settings import Settings
from jax_to_ir.native.xla.client import Jaxlib
from jax_to_ir.parity import npy_files, reference
from jax_to_ir.signature.shapes import ArraySpec
from jax_to_ir.tune.candidates import Builder, microseconds
from jax_to_ir.tune.search import Search, say

_USAGE = """jax_tune [FLAG]... [NAME=VALUE]...
The inputs take the place of seeded ones, as for the library's NAME_run."""
_FLAGS = {
    "method": (None, "The method to tune, if not the slowest."),
    "weights": ([], "A file of the weights that the library loads, in place of seeded ones."),
    "runs": (7, "How many times each thing is measured."),
    "seconds": (0.1, "The length of each timing."),
    "output": (None, "Where the profile goes, if not to the library's `profile`."),
    **flag_parser.set_by_rules("workspace_path", "advice", repeated=["compiler_flag"]),
    **library.FLAGS,
}


def _seeded(entry: dict[str, Any], rng: np.random.Generator) -> np.ndarray[Any, Any]:
    return reference.random_array(rng, ArraySpec(entry["dtype"], tuple(entry["shape"])))


def _seeded_weights(methods: Methods, scratch: Path) -> list[str]:
    """Each is ARGUMENT=PATH."""
    rng, by_argument = np.random.default_rng(0), dict[str, list[StoredArray]]()
    for entry in methods.weight_entries:
        spec, weight = ArraySpec(entry["dtype"], tuple(entry["shape"])), entry["weight"]
        array = StoredArray(weight["key"], spec, functools.partial(_seeded, entry, rng))
        by_argument.setdefault(weight["argument"], []).append(array)
    for argument, arrays in by_argument.items():
        safetensors_files.write(arrays, scratch / argument)
    return [f"{argument}={scratch / argument}" for argument in by_argument]


def _arguments(
    manifest: dict[str, Any], given: list[str], typed_in: Path, scratch: Path
) -> list[str]:
    values = dict(word.partition("=")[::2] for word in given)
    values = {
        name: f"@{typed_in / v[1:]}" if v.startswith("@") else v for name, v in values.items()
    }
    rng = np.random.default_rng(0)
    for index, entry in enumerate(each for each in manifest["inputs"] if "weight" not in each):
        if not values.keys() & {entry["name"], str(index)}:
            if any(isinstance(size, str) for size in entry["shape"]):
                raise UserError(
                    f"{entry['name']} has a symbolic dimension, so give a value of the size to "
                    f"tune for, as in {entry['name']}=@FILE.npy"
                )
            values[entry["name"]] = (
                f"@{npy_files.save(scratch, entry['name'], _seeded(entry, rng))}"
            )
    return [f"{name}={value}" for name, value in values.items()]


def _slowest(builders: Sequence[Builder], seconds: float) -> Builder:
    if len(builders) == 1:
        return builders[0]
    binary = builders[0].build(Settings()).command[0]
    slowest = max(builders, key=lambda each: microseconds([binary, *each.arguments], seconds))
    say(f"Tuning {slowest.library.methods.all[slowest.method].name}, the slowest method.")
    return slowest


def main() -> None:
    flags, inputs = flag_parser.parse(_USAGE, _FLAGS)
    if flags.runs < 3 or not 0 < flags.seconds <= 3600:
        flag_parser.refuse(
            _USAGE, "--runs must be at least 3, and --seconds more than 0 and at most 3600"
        )
    typed_in = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ".")).absolute()
    workspace = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))
    output = typed_in / flags.output if flags.output else workspace / flags.workspace_path
    scratch = Path(tempfile.mkdtemp())
    with OutputFiles({"output": str(output)}) as destinations, Jaxlib() as xla:
        tuned = Library.read(flags, xla)
        given = (each.rpartition("=") for each in flags.weights)
        files = [f"{argument}{equals}{typed_in / path}" for argument, equals, path in given]
        weights = [f"--weights={each}" for each in files or _seeded_weights(tuned.methods, scratch)]
        builders = [
            Builder(
                tuned,
                index,
                xla,
                flags.compiler_flag,
                [
                    f"--method={method.name}",
                    *weights,
                    *_arguments(method.manifest, inputs, typed_in, scratch / f"inputs{index}"),
                ],
                scratch,
            )
            for index, method in enumerate(tuned.methods.all)
            if flags.method in (None, method.name)
        ]
        if not builders or (inputs and len(builders) > 1):
            names = ", ".join(method.name for method in tuned.methods.all)
            raise UserError(f"say which method to tune: --method takes {names}")
        builder = _slowest(builders, flags.seconds)
        best, speedup = Search(builder, flags.runs, flags.seconds).run()
        found = profile.Profile(tuned.subject(builder.method), best.settings)
        destinations.publish({"output": found.to_text(speedup).encode()})
    say(
        f"{speedup:.2f} times as fast as the defaults."
        if speedup > 1
        else "Nothing beat the defaults."
    )
    say(f"Wrote {output}. {'' if flags.output else flags.advice}")


with exits.clean_exit("jax_tune"):
    main()
