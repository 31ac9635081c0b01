"""A fresh clone with empty caches, rebuilds after an edit, and a large library."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import measure

Bazel = Callable[..., tuple[float, str]]

ROUNDS = 9
MINILM_BUILD = """\
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")

jax_to_hlo(
    name = "hlo",
    srcs = ["encoder.py"],
    fn = "minilm.encoder.embed",
    input_shapes = {"ids": "s32[1,128]", "mask": "s32[1,128]"},
    constants = {"heads": 12},
    weights = {"params": "model.safetensors"},
)
jax_cc_library(name = "minilm", program = ":hlo")
jax_parity_test(name = "parity", target = ":minilm")
"""
ORIGINAL = [
    *(sys.executable, "-m", "jax.tools.jax_to_ir", "--fn=models.prog.fn"),
    '--input_shapes=[("y", "f32[128,32]"), ("x", "f32[8,128]")]',
    *('--constants={"z": 3.14159}', "--ir_dest=original.pb", "--ir_human_dest=original.txt"),
]


def timed(command: list[str], **options: Any) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    return time.perf_counter() - start, result.stderr


def rebuilds(clone: Path, bazel: Bazel) -> None:
    source = clone / "models/prog.py"
    text, rounds = source.read_text(), []
    bazel("build", "//models:fn_run")
    for index in range(ROUNDS):
        source.write_text(text.replace("/ z", f"/ z + {index + 1}"))
        seconds, log = bazel("build", "--subcommands", "//models:fn_hlo")
        if "Compiling" in log or "Exporting" not in log:
            raise RuntimeError(f"the edit should export again, and compile no C++:\n{log}")
        source.write_text(text.replace("/ z", f"/ z - {index + 1}"))
        rounds.append(
            (seconds, timed(ORIGINAL, cwd=clone)[0], bazel("build", "//models:fn_run")[0])
        )
    hlo, original, binary = (statistics.median(times) for times in zip(*rounds, strict=True))
    measure.row(
        "edit `fn`, rebuild `fn_hlo`", f"{hlo:.2f} s, {hlo / original:.2f}× `jax.tools.jax_to_ir`"
    )
    measure.row("edit `fn`, relink `fn_run`", f"{binary:.2f} s, {binary / hlo:.2f}× the rebuild")


def minilm_library(clone: Path, bazel: Bazel) -> None:
    package = clone / "minilm"
    package.mkdir()
    shutil.copy(next(measure.ROOT.parent.glob("*minilm/model.safetensors")), package)
    shutil.copy(clone / "models/bert/encoder.py", package)
    (package / "BUILD").write_text(MINILM_BUILD)
    server, peak = int((clone / "bazel-out/../../../server/server.pid.txt").read_text()), 0
    with ThreadPoolExecutor() as pool:
        build = pool.submit(bazel, "build", "//minilm:minilm_run")
        while not build.done():
            peak = max(peak, measure.resident_bytes(server))
            time.sleep(0.05)
    measure.row(
        "MiniLM as a library", f"{build.result()[0]:.0f} s, {peak / 1e9:.1f} GB with Bazel's server"
    )
    bazel("test", "//minilm:parity")


@contextlib.contextmanager
def fresh_clone() -> Iterator[tuple[Path, Bazel]]:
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
            yield clone, bazel
        finally:
            bazel("clean", "--expunge")


def main() -> None:
    with fresh_clone() as (_, bazel):
        native = bazel("run", "//models/control:balance")[0]
    with fresh_clone() as (clone, bazel):
        program = bazel("run", "//cc_consumer:example")[0]
        measure.row("fresh clone to `Program`'s output", f"{program:.0f} s")
        measure.row(
            "fresh clone to a native library's output", f"{native:.0f} s, {native / program:.2f}×"
        )
        rebuilds(clone, bazel)
        minilm_library(clone, bazel)


if __name__ == "__main__":
    main()
