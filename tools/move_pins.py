"""Moves the pins of JAX and XLA, after storing artifacts of the current ones for the tests."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from jax_to_ir.command import flag_parser
from jax_to_ir.export import versions

LOCKS = Path("bazel/locks")
EARLIER_XLAS = Path("cc_consumer/loader/earlier_xlas.inc")

_USAGE = "move_pins [FLAG]..."
_FLAGS = {
    "jax": (None, "The new version of the jax that traces functions, and of its jaxlib."),
    "jaxlib": (None, "The new version of the jaxlib that compiles native libraries."),
    "tensorflow": (None, "The new version of tensorflow-cpu."),
}


def store_artifacts(built: Path) -> str:
    """Returns the XLA that wrote them."""
    manifest = json.loads((built / "hlo.json").read_text())
    name = "format{format_version}_{xla}_jax-{jax}".format(**manifest).replace(" ", "-")
    folder = Path("tests/stored", name)
    if not folder.exists():
        folder.mkdir()
        for path in built.iterdir():
            shutil.copyfile(path, folder / path.name)
    return str(manifest["xla"])


def pin(path: Path, packages: str, version: str) -> None:
    path.write_text(re.sub(rf"(?m)^({packages})==.*", rf"\1=={version}", path.read_text()))


def main() -> None:
    flags, _ = flag_parser.parse(_USAGE, _FLAGS)
    for version in filter(None, (flags.jax, flags.jaxlib, flags.tensorflow)):
        if not re.fullmatch(r"\d+\.\d+\.\d+", version):
            flag_parser.refuse(_USAGE, f"a version is like 0.12.1, not {version!r}")
    built = Path(__file__).absolute().parents[1] / "tests/stored"
    os.chdir(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    xla = store_artifacts(built)

    edited = [*LOCKS.iterdir(), EARLIER_XLAS, Path("jax_to_ir/export/versions.py")]
    before = {path: path.read_bytes() for path in edited}
    if flags.jax:
        pin(LOCKS / "jax.in", "jax|jaxlib", flags.jax)
        pin(LOCKS / "cuda_plugin.in", "jax-cuda13-pjrt", flags.jax)
    if flags.jax and versions.numbers(flags.jax) > versions.numbers(versions.NEWEST_JAX):
        pin(LOCKS / "jax_newest.in", "jax|jaxlib", flags.jax)
        edited[-1].write_text(edited[-1].read_text().replace(versions.NEWEST_JAX, flags.jax))
    if flags.jaxlib:
        pin(LOCKS / "jaxlib.in", "jaxlib", flags.jaxlib)
    if flags.tensorflow:
        pin(LOCKS / "xla.in", "tensorflow-cpu", flags.tensorflow)
        pin(LOCKS / "tensorflow_arm.in", "tensorflow", flags.tensorflow)
        if json.dumps(xla) not in EARLIER_XLAS.read_text():
            EARLIER_XLAS.write_text(f"{EARLIER_XLAS.read_text()}{json.dumps(xla)},\n")
    if not (flags.jax or flags.jaxlib or flags.tensorflow):
        return
    if subprocess.call([LOCKS / "update.sh"]):
        for path, content in before.items():
            path.write_bytes(content)
        raise SystemExit(
            "move_pins: those versions cannot be locked, so the pins stay as they were"
        )
    print("Now run .ci/run, and ./bazelw test //tests/drift")


if __name__ == "__main__":
    main()
