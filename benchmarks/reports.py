"""The time and size of reports."""

import json
import os
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import ROOT


def report() -> tuple[float, int]:
    """The seconds of jax_report's action, and the bytes of its page."""
    names = ("models/bert/encoder.py", "benchmarks/functions.py")
    Path("sources").write_text(json.dumps({name: str(ROOT / name) for name in names}))
    flags = [f"--{name}={name}" for name in ("name", "sources", "json", "html", "optimized_hlo")]
    command = [ROOT / "jax_to_ir/report_tool", "write", *measure.LIBRARY_FLAGS, *flags]
    return measure.run(command).seconds, Path("html").stat().st_size


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        (weights,) = ROOT.parent.glob("*minilm/model.safetensors")
        measure.export_for_library(
            "models.bert.encoder.embed",
            input_shapes={"ids": "s32[1,128]", "mask": "s32[1,128]"},
            constants={"heads": 12},
            weights={"params": str(weights)},
        )
        compiling = measure.generate_library().seconds
        seconds, size = report()
        measure.row(
            "MiniLM's report",
            f"{size / 1e6:.2f} MB; {seconds:.1f} s, {seconds / compiling:.2f}× compiling it",
        )
        flops = json.loads(Path("json").read_text())["flops"]
        measure.row(
            "its FLOPs that have a source line",
            f"{1 - flops['by_source'].get('', 0) / flops['total']:.2%}",
        )

        figures = []
        for layers in (50, 500):
            measure.export_for_library(
                "benchmarks.functions.chain",
                input_shapes={"x": "f32[8,8]"},
                constants={"layers": layers},
            )
            figures.append(report())
        ratios = [large / small for small, large in zip(*figures, strict=True)]
        measure.row("500 layers against 50", "{:.1f}× the time, {:.1f}× the size".format(*ratios))


if __name__ == "__main__":
    main()
