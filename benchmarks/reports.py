"""The time and size of reports."""

import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import measure
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import compilation
from jax_to_ir.native.settings import Options

XLA_TOOL = str(measure.ROOT / "cc_consumer/xla_tool")


def report(program: Path, manifest: Path, directory: Path) -> tuple[float, int]:
    """The seconds of jax_report's action, and the bytes of its page."""
    sources = {
        name: str(measure.ROOT / name)
        for name in ("models/bert/encoder.py", "benchmarks/functions.py")
    }
    (directory / "sources").write_text(json.dumps(sources))
    flags = [
        f"--{name}={directory / name}" for name in ("sources", "json", "html", "optimized_hlo")
    ]
    flags += [
        f"--program={program}",
        f"--manifest={manifest}",
        f"--xla_tool={XLA_TOOL}",
        "--cpu=x86-64-v3",
    ]
    seconds = measure.run([measure.ROOT / "jax_to_ir/report_tool", "write", *flags]).seconds
    return seconds, (directory / "html").stat().st_size


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory, minilm = Path(name), measure.ROOT / "benchmarks/speed/minilm_128_hlo.pb"
        start = time.perf_counter()
        with contextlib.closing(XlaTool(XLA_TOOL)) as xla:
            compilation.compile_program(minilm, Options(), [], xla)
        compiling = time.perf_counter() - start
        seconds, size = report(minilm, minilm.with_suffix(".json"), directory)
        measure.row(
            "MiniLM's report",
            f"{size / 1e6:.2f} MB; {seconds:.1f} s, {seconds / compiling:.2f}× compiling it",
        )
        flops = json.loads((directory / "json").read_text())["flops"]
        measure.row(
            "its FLOPs that have a source line",
            f"{1 - flops['by_source'].get('', 0) / flops['total']:.2%}",
        )

        figures = []
        for layers in (50, 500):
            flags = [
                "--fn=benchmarks.functions.chain",
                "--input_shapes={'x': 'f32[8,8]'}",
                f"--constants={ {'layers': layers} }",
            ]
            flags += [f"--imports={measure.ROOT}", "--ir_dest=chain", "--manifest_dest=manifest"]
            subprocess.run([*measure.TOOL, *flags], cwd=directory, check=True)
            figures.append(report(directory / "chain", directory / "manifest", directory))
        ratios = [large / small for small, large in zip(*figures, strict=True)]
        measure.row("500 layers against 50", "{:.1f}× the time, {:.1f}× the size".format(*ratios))


if __name__ == "__main__":
    main()
