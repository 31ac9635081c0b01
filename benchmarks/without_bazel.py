"""The pip and CMake route: its first build, a rebuild, and a call from Python."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import measure

SOURCE = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
# The pip that comes with Python 3.12 refuses a URL without a host.
URL = SOURCE.as_uri().replace("://", "://localhost", 1)
FIRST_BUILD = f"""
"$PYTHON" -m venv venv && pip install --quiet "jax-to-ir[cc] @ git+{URL}"
cmake -B build -DRulesJax_DIR="$(jax_to_cc --cmake_dir)" && cmake --build build -j 2 && build/main
"""
CARTPOLE = """
jax_export(control FN cartpole.control INPUT_SHAPES "state=f32[4]" "plan=f32[25]")
jax_export(simulate FN cartpole.simulate INPUT_SHAPES "state=f32[4]" "force=f32[]")
jax_add_library(pole SHARED METHODS Control=control Simulate=simulate)
"""
# Both take and return NumPy's arrays, as a control loop in Python would.
CALLS = """
import statistics, timeit, cartpole, jax, jax_to_ir, numpy as np
jax.config.update("jax_cpu_enable_async_dispatch", False)
pole, state = jax_to_ir.load_library("build/libpole.so"), np.float32([0, 0.1, 0, 0])
plan, force, simulate = np.ones(25, "f4"), np.float32(1), jax.jit(cartpole.simulate)
for name, calls in {
    "the cart-pole controller": (
        lambda: pole.Control(state, plan)["force"],
        lambda: np.asarray(cartpole.control(state, plan)["force"]),
    ),
    "one step of the cart-pole": (
        lambda: pole.Simulate(state, force), lambda: np.asarray(simulate(state, force))
    ),
}.items():
    np.testing.assert_allclose(calls[0](), calls[1](), 1e-4)
    rounds = [[timeit.timeit(call, number=1000) for call in calls] for _ in range(15)]
    ours, ratio = (statistics.median(each) for each in zip(*((a, a / b) for a, b in rounds)))
    print(f"| a call of {name} | {ours * 1e3:.1f} µs, {ratio:.2f}× `jax.jit` |")
"""


def main(python: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(shutil.copytree(SOURCE / "examples/cmake", Path(scratch, "project")))
        variables = {k: v for k, v in os.environ.items() if not k.startswith(("RUNF", "PYTHON"))}
        variables |= {"PATH": f"{project}/venv/bin:{os.environ['PATH']}", "PYTHON": python}
        variables |= {"RULES_JAX_CACHE": f"{scratch}/cache", "PIP_NO_CACHE_DIR": "1"}

        def seconds(script: str) -> float:
            start = time.perf_counter()
            command = ["bash", "-ec", script]
            subprocess.run(command, cwd=project, env=variables, check=True, stdout=subprocess.PIPE)
            return time.perf_counter() - start

        measure.row("an empty environment to a binary's output", f"{seconds(FIRST_BUILD):.0f} s")
        rebuild = "sed -i 's/GAIN = 0.5/&1/' robot.py && cmake --build build -j 2"
        measure.row("an edit", f"{statistics.median(seconds(rebuild) for _ in range(3)):.1f} s")
        shutil.copy(SOURCE / "models/cartpole.py", project)
        with (project / "CMakeLists.txt").open("a") as file:
            file.write(CARTPOLE)
        seconds("cmake -B build && cmake --build build -j 2 --target pole")
        command = [str(project / "venv/bin/python"), "-c", CALLS]
        subprocess.run(command, cwd=project, env=variables, check=True)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "python3")
