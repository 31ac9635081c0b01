"""Builds a copy of examples/quickstart as an outsider would."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import numpy as np
import pytest

from models import cartpole

SOURCE = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("RUNFILES", "PYTHONPATH", "BUILD_", "JAX_"))
}
LOAD = 'load("@rules_jax//:build_defs.bzl", "jax_parity_test", "jax_to_hlo")\n'


class Workspace:
    def __init__(self, directory, flags):
        self.path = directory / "quickstart"
        self.startup = [f"--output_base={directory / 'output'}"]
        self.flags = flags
        ignored = shutil.ignore_patterns("bazel-*")
        shutil.copytree(SOURCE / "examples/quickstart", self.path, ignore=ignored)
        for name in ("MODULE.bazel", "WORKSPACE"):
            self.edit(name, "../..", str(SOURCE))

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True, parents=True)
        with (self.path / name).open("a") as file:
            file.write(textwrap.dedent(text))

    def bazel(self, command, *arguments, status=0, environment=None):
        result = subprocess.run(
            [SOURCE / "bazelw", *self.startup, command, *self.flags, *arguments],
            cwd=self.path,
            env=ENVIRONMENT | (environment or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result


@pytest.fixture(scope="module", params=["bzlmod", "WORKSPACE"])
def workspace(request, tmp_path_factory):
    flags = ["--noenable_bzlmod"] if request.param == "WORKSPACE" else []
    made = Workspace(tmp_path_factory.mktemp("w"), flags)
    yield made
    made.bazel("clean", "--expunge")


def test_the_binary_runs_anywhere(workspace):
    assert workspace.bazel("run", "//:main").stdout == "[2.25, 3.5]\n"
    binary = workspace.path / "bazel-bin/main"
    assert subprocess.check_output([binary], cwd="/", env={}, text=True) == "[2.25, 3.5]\n"


def test_parity_and_our_own_example(workspace):
    workspace.bazel("test", "//:step_test")
    assert "480.648" in workspace.bazel("run", "@rules_jax//cc_consumer:example").stdout


def test_a_library(workspace):
    assert workspace.bazel("run", "//:linked").stdout == "2.25 3.5\n"
    workspace.bazel("test", "//:spring_test")


def test_a_library_links_from_cmake(workspace, tmp_path):
    workspace.bazel("build", "@rules_jax//models:rollout", "--output_groups=static_library")
    (folder,) = workspace.path.glob("bazel-bin/external/*/models/rollout.static")
    cmake = [sys.executable, "-B", "-m", "cmake"]
    subprocess.run(
        [*cmake, "-S", SOURCE / "examples/cmake", "-B", tmp_path, f"-DROLLOUT_DIR={folder}"],
        check=True,
    )
    subprocess.run([*cmake, "--build", tmp_path], check=True)
    last = np.array(subprocess.check_output([tmp_path / "main"], text=True).split(), float)
    expected = jax.jit(cartpole.rollout)(np.array([0, 0.1, 0, 0]), np.ones(100))[-1]
    np.testing.assert_allclose(last, expected, rtol=1e-5)


def test_the_runner_takes_paths_from_the_current_directory(workspace):
    workspace.bazel("build", "//:step")
    arguments = ["bazel-bin/step.pb", "position=[1,2]", "velocity=[3,4]"]
    result = workspace.bazel("run", "@rules_jax//cc_consumer:hlo_runner", "--", *arguments)
    assert "out.velocity: f32[2] = [2.5, 3]" in result.stdout


def test_an_edit_compiles_no_cxx(workspace):
    workspace.bazel("build", "//:main")
    workspace.edit("spring.py", "position + dt", "position - dt")
    result = workspace.bazel("run", "--subcommands", "//:main")
    workspace.edit("spring.py", "position - dt", "position + dt")
    assert result.stdout == "[-0.25, 0.5]\n"
    assert "Exporting spring.step" in result.stderr and "Compiling" not in result.stderr


def test_a_callback_fails_the_build_at_its_line(workspace):
    workspace.write("bad/f.py", "import jax\ndef f(x):\n  jax.debug.print('{}', x)\n  return x\n")
    rule = 'jax_to_hlo(name = "f", srcs = ["f.py"], fn = "bad.f.f", input_shapes = {"x": "f32[]"})'
    workspace.write("bad/BUILD", LOAD + rule)
    error = workspace.bazel("build", "//bad:f", status=1).stderr
    assert "\njax_to_ir: bad/f.py:3: a callback into Python" in error
    assert not (workspace.path / "bazel-bin/bad/f.pb").exists()


def test_the_users_own_lock(workspace):
    pins = (SOURCE / "bazel/locks/xla.lock").read_text()
    start = pins.index("termcolor==")
    workspace.write("own/requirements.lock", pins[start : pins.index("\ntyping", start)])
    workspace.write(
        "MODULE.bazel",
        """
        jax = use_extension("@rules_jax//bazel:extensions.bzl", "jax")
        jax.packages(name = "own_packages", lock = "//own:requirements.lock")
        use_repo(jax, "own_packages")
        """,
    )
    workspace.write(
        "WORKSPACE",
        """
        load("@rules_jax//bazel:repositories.bzl", "jax_packages")
        jax_packages(name = "own_packages", lock = "//own:requirements.lock")
        """,
    )
    workspace.write("own/f.py", "import termcolor\ndef f(x): return x * termcolor.COLORS['red']\n")
    common = 'srcs = ["f.py"], fn = "own.f.f", input_shapes = {"x": "f32[]"}'
    workspace.write("own/BUILD", LOAD)
    workspace.write(
        "own/BUILD",
        f"""
        jax_to_hlo(name = "f", deps = ["@own_packages"], {common})
        jax_to_hlo(name = "undeclared", {common})
        jax_parity_test(name = "f_test", target = ":f")
        """,
    )
    workspace.bazel("test", "//own:f_test")
    error = workspace.bazel("build", "//own:undeclared", status=1).stderr
    assert "No module named 'termcolor'" in error and "`deps`" in error
