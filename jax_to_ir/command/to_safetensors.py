"""The jax_to_safetensors command, which converts an Orbax checkpoint to a file that C++ loads."""

import dataclasses
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jax_to_ir.command import exits, flag_parser, literals, workspace
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError, suggest

if TYPE_CHECKING:
    from jax_to_ir.export.weights.stored import StoredArray

_NAME = "jax_to_safetensors"
_USAGE = f"""{_NAME} CHECKPOINT... --output=FILE [--subtree=KEY]
Converts an Orbax checkpoint, or anything else that `weights` takes, to a .safetensors file."""
_FLAGS = {
    "output": (None, "The file to write, which C++ can load."),
    "subtree": (None, "Convert only this part, such as params."),
    **flag_parser.set_by_rules("sources", repeated=["imports", "packages"]),
}


def main() -> None:
    options, checkpoint = flag_parser.parse(_USAGE, _FLAGS)
    if not checkpoint or not options.output:
        flag_parser.refuse(_USAGE, "it needs a checkpoint and --output")
    # `bazel run` starts in the runfiles.
    typed_in = os.environ.get("BUILD_WORKING_DIRECTORY", "") if options.sources else ""
    paths = [os.path.abspath(os.path.join(typed_in, path)) for path in checkpoint]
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
