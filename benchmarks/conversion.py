"""The time and memory that the tool takes to write and check HLO."""

import os
import tempfile

from benchmarks import measure
from models.bert import minilm

DESTINATIONS = ["--ir_dest=binary", "--ir_human_dest=text", "--manifest_dest=manifest"]


def convert(command: list[str]) -> measure.Usage:
    with tempfile.TemporaryDirectory() as directory:
        return measure.run([*command, *DESTINATIONS], cwd=directory)


def function(name: str, shapes: dict[str, str], **constants: float) -> measure.Usage:
    flags = [f"--fn={name}", f"--input_shapes={shapes}", f"--constants={constants}"]
    return convert([*measure.TOOL, f"--imports={measure.ROOT}", *flags])


def memory(usage: measure.Usage) -> str:
    return f"{usage.largest_mb:.0f} MB in the larger process, {usage.total_mb:.0f} MB in both"


def main() -> None:
    for size in (128, 100_000):
        shape = f"f32[{size},{size}]"
        usage = function("models.prog.fn", {"x": shape, "y": shape}, z=3.14159)
        measure.row(f"`fn` on {shape}", memory(usage))

    small, large = (
        function("benchmarks.functions.chain", {"x": "f32[32,32]"}, layers=layers).seconds
        for layers in (200, 2000)
    )
    measure.row(
        "2,000 layers over 200", f"{large / small:.1f}× ({large:.1f} s against {small:.1f})"
    )

    weights_mb = os.path.getsize(minilm.weights_file()) / 1e6
    for embed in (True, False):
        usage = convert(minilm.export_command(1, 128, "HLO", embed))
        measure.row(
            f"MiniLM ({weights_mb:.0f} MB), embed_weights = {embed}",
            f"{usage.seconds:.1f} s; {memory(usage)} ({usage.total_mb / weights_mb:.1f}× the file)",
        )


if __name__ == "__main__":
    main()
