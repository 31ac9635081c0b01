"""A fresh clone with empty caches, and then a rebuild after an edit."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import measure

ROUNDS = 9
ORIGINAL = [
    *(sys.executable, "-m", "jax.tools.jax_to_ir", "--fn=models.prog.fn"),
    '--input_shapes=[("y", "f32[128,32]"), ("x", "f32[8,128]")]',
    *('--constants={"z": 3.14159}', "--ir_dest=original.pb", "--ir_human_dest=original.txt"),
]


def timed(command: list[str], **options: Any) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    return time.perf_counter() - start, result.stderr


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        subprocess.run(
            ["git", "clone", "-q", os.environ["BUILD_WORKSPACE_DIRECTORY"], clone], check=True
        )
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("RUNF", "PYTHONP"))}
        environment |= {"RULES_JAX_CACHE": f"{scratch}/cache", "UV_CACHE_DIR": f"{scratch}/uv"}

        def bazel(*arguments: str) -> tuple[float, str]:
            command = ["./bazelw", f"--output_user_root={scratch}/bazel", *arguments]
            return timed(command, cwd=clone, env=environment | {"PIP_NO_CACHE_DIR": "1"})

        try:
            seconds, _ = bazel("run", "//cc_consumer:example")
            measure.row("fresh clone to the example's output", f"{seconds:.0f} s")
            source = clone / "models/prog.py"
            text, rounds = source.read_text(), []
            for index in range(ROUNDS):
                source.write_text(text.replace("/ z", f"/ z + {index + 1}"))
                seconds, log = bazel("build", "--subcommands", "//models:fn_hlo")
                if "Compiling" in log or "Exporting" not in log:
                    raise RuntimeError(f"the edit should export again, and compile no C++:\n{log}")
                rounds.append((seconds, timed(ORIGINAL, cwd=clone)[0]))
        finally:
            bazel("clean", "--expunge")
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    measure.row(
        "edit `fn`, rebuild `fn_hlo`",
        f"{ours / theirs:.2f}× `jax.tools.jax_to_ir` ({ours:.2f} s against {theirs:.2f})",
    )


if __name__ == "__main__":
    main()
