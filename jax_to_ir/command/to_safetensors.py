"""The jax_to_safetensors command, which converts an Orbax checkpoint to a file that C++ loads."""

import argparse
import dataclasses
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jax_to_ir.command import exits, literals, workspace
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError, suggest

if TYPE_CHECKING:
    from jax_to_ir.export.weights.stored import StoredArray

_NAME = "jax_to_safetensors"


def main() -> None:
    options = _parse(sys.argv[1:])
    # `bazel run` starts in the runfiles.
    typed_in = os.environ.get("BUILD_WORKING_DIRECTORY", "") if options.sources else ""
    paths = [os.path.abspath(os.path.join(typed_in, path)) for path in options.checkpoint]
    # Reading a file is no reason to claim an accelerator that training is using.
    os.environ["JAX_PLATFORMS"] = "cpu"
    with (
        exits.clean_exit(_NAME),
        OutputFiles({"output": os.path.join(typed_in, options.output)}) as outputs,
    ):
        scratch = Path(tempfile.mkdtemp())
        if options.sources:
            sources = literals.parse(options.sources, "--sources")
            workspace.enter_staged(scratch, sources, options.imports, options.packages, paths)
        # Only now is the import path settled: the user's packages may bring their own jax.
        from jax_to_ir.export.weights import checkpoints, safetensors_files

        arrays = checkpoints.read(*paths).arrays
        if options.subtree:
            arrays = _subtree(arrays, options.subtree)
        safetensors_files.write(arrays, scratch / "converted")
        outputs.publish({"output": scratch / "converted"})


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        _NAME,
        description="Converts an Orbax checkpoint to a .safetensors file, which C++ can load.",
        fromfile_prefix_chars="@",
    )
    parser.add_argument("checkpoint", nargs="+", help="its directory, or anything `weights` takes")
    parser.add_argument("--output", required=True, metavar="FILE", help="the file to write")
    parser.add_argument("--subtree", metavar="KEY", help="convert only this part, such as params")
    # The Bazel rule sets these, as it does for jax_to_ir.
    parser.add_argument("--sources", help=argparse.SUPPRESS)
    for name in ("--imports", "--packages"):
        parser.add_argument(name, action="append", default=[], help=argparse.SUPPRESS)
    return parser.parse_args(arguments)


def _subtree(arrays: Sequence["StoredArray"], name: str) -> list["StoredArray"]:
    """The arrays under `name`, with keys that start there."""
    prefix = name.replace("/", ".") + "."
    found = [
        dataclasses.replace(array, key=array.key[len(prefix) :])
        for array in arrays
        if array.key.replace("/", ".").startswith(prefix)
    ]
    if not found:
        tops = sorted({array.key.replace("/", ".").partition(".")[0] for array in arrays})
        raise UserError(
            f"the checkpoint has no subtree {name!r}.{suggest(name, tops)} Its keys start with: "
            f"{', '.join(tops[:50])}"
        )
    return found


if __name__ == "__main__":
    main()
