"""Many small targets: in a worker, in our genrule, and in a genrule around jax.tools.jax_to_ir."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import measure

MODULE = (
    'bazel_dep(name = "rules_jax")\nlocal_path_override(module_name = "rules_jax", path = "{}")\n'
)
BUILD = """\
load("@rules_jax//:build_defs.bzl", "jax_to_hlo")

SHAPES = [("y", "f32[128,32]"), ("x", "f32[8,128]")]
[
    jax_to_hlo(
        name = "%s%d" % (kind, i),
        srcs = ["prog.py"],
        fn = "prog.fn",
        input_shapes = SHAPES,
        constants = {{"z": i + 2}},
        worker = kind == "worker",
    )
    for kind in ["worker", "genrule"]
    for i in range(200)
]
[
    genrule(
        name = "original%d" % i,
        srcs = ["prog.py"],
        outs = ["original%d.pb" % i, "original%d.txt" % i],
        cmd = "PYTHONPATH=.:{path} {python} -m jax.tools.jax_to_ir " +
              "--fn=prog.fn --input_shapes='%r' " % SHAPES +
              "--constants='%r' --ir_dest=$(RULEDIR)/original%d.pb " % ({{"z": i + 2}}, i) +
              "--ir_human_dest=$(RULEDIR)/original%d.txt" % i,
    )
    for i in range(10)
]
"""


def main() -> None:
    source = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("RUNF", "PYTHONP"))}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        packages = next(path for path in sys.path if path.endswith("site-packages"))
        (directory / "MODULE.bazel").write_text(MODULE.format(source))
        (directory / "WORKSPACE.bzlmod").touch()
        (directory / "BUILD").write_text(BUILD.format(path=packages, python=sys.executable))

        def bazel(*arguments: str) -> str:
            command = [str(source / "bazelw"), *arguments]
            return subprocess.check_output(
                command, cwd=directory, env=environment, text=True, stderr=subprocess.DEVNULL
            )

        def rebuild(kind: str, count: int) -> float:
            """One target at a time, after an edit."""
            (directory / "prog.py").write_text(
                f"{(source / 'models/prog.py').read_text()}# {time.time()}\n"
            )
            start = time.perf_counter()
            bazel("build", "--jobs=1", *sys.argv[1:], *(f"{kind}{i}" for i in range(count)))
            return time.perf_counter() - start

        try:
            kinds = ("worker", "genrule", "original")
            for kind in kinds:
                rebuild(kind, 1)
            server = int(bazel("info", "server_pid"))
            rounds = [[rebuild(kind, 10) / 10 for kind in kinds] for _ in range(3)]
            *ours, original = (statistics.median(times) for times in zip(*rounds, strict=True))
            for kind, seconds in zip(kinds, ours, strict=False):
                measure.row(
                    f"a small target in our {kind}",
                    f"{seconds:.2f} s, {seconds / original:.2f}× `jax.tools.jax_to_ir`",
                )
            times, megabytes = [], []
            for count in (20, 200):
                times.append(rebuild("worker", count))
                megabytes.append(sum(map(measure.resident_bytes, measure.children(server))) / 1e6)
            measure.row("200 targets against 20", f"{times[1] / times[0]:.1f}× the time")
            measure.row(
                "the worker and its XLA after each", "{:.0f} MB, then {:.0f} MB".format(*megabytes)
            )
        finally:
            bazel("clean", "--expunge")


if __name__ == "__main__":
    main()
