"""Builds the workspaces of examples/ as an outsider would."""

import json
import re
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

from models import cartpole
from tests.integration.outsider import LOAD, RUNFILES, SOURCE, run
from tests.support import marks


@pytest.fixture(scope="module", params=["bzlmod", marks.extended("WORKSPACE")])
def workspace(request, new_workspace):
    if request.param == "bzlmod":
        return request.getfixturevalue("first")
    return new_workspace("quickstart", "archive", "--noenable_bzlmod")


@pytest.mark.extended
def test_a_workspace_file_declares_all_that_the_example_needs(new_workspace):
    """Building it takes another compilation of the XLA library, so only .ci/extended does that."""
    workspace = new_workspace("quickstart", "archive", "--noenable_bzlmod")
    workspace.bazel("build", "--nobuild", "//...")
    workspace.bazel("clean", "--expunge")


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
        [
            *cmake,
            "-S",
            SOURCE / "examples/static_library",
            "-B",
            tmp_path,
            f"-DROLLOUT_DIR={folder}",
        ],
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


def test_execution_properties_reach_every_action(workspace):
    shared = 'exec_properties = {"pool": "large"}'
    rules = f"""
jax_to_hlo(name = "f", srcs = ["f.py"], fn = "far.f.f", input_shapes = {{"x": "f32[]"}}, {shared})
jax_cc_library(name = "library", program = ":f", {shared})
jax_report(name = "report", program = ":f", {shared})
jax_parity_test(name = "test", target = ":library", {shared})
"""
    workspace.write("far/f.py", "def f(x): return x")
    workspace.write("far/BUILD", LOAD + rules)
    graph = json.loads(workspace.bazel("aquery", "--output=jsonproto", "//far:all").stdout)
    commands = [action for action in graph["actions"] if "arguments" in action]
    assert {"Genrule", "JaxCcGenerate", "JaxReport", "CppCompile"} <= {
        action["mnemonic"] for action in commands
    }
    for action in commands:
        assert {"key": "pool", "value": "large"} in action["executionInfo"], action["mnemonic"]


def test_a_callback_fails_the_build_at_its_line(workspace):
    workspace.write(
        "bad/f.py", "import jax\ndef f(x):\n  jax.debug.callback(print, x)\n  return x\n"
    )
    rule = 'jax_to_hlo(name = "f", srcs = ["f.py"], fn = "bad.f.f", input_shapes = {"x": "f32[]"})'
    workspace.write("bad/BUILD", LOAD + rule)
    error = workspace.bazel("build", "//bad:f", status=1).stderr
    assert "\njax_to_ir: bad/f.py:3: a callback into Python" in error
    assert not (workspace.path / "bazel-bin/bad/f.pb").exists()


@pytest.mark.parametrize("origin", ["archive", "git"])
def test_from_a_release_archive_and_from_git(workspace, origin):
    workspace.depend_on(origin)
    assert workspace.bazel("run", "//:main").stdout == "[2.25, 3.5]\n"


def termcolor_lock():
    pins = (SOURCE / "bazel/locks/xla.lock").read_text()
    start = pins.index("termcolor==")
    return pins[start : pins.index("\ntyping", start)]


def test_the_users_own_lock(workspace):
    workspace.write("own/requirements.lock", termcolor_lock())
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

    lock = workspace.path / "own/requirements.lock"
    right = lock.read_text()
    lock.write_text(re.sub(r"sha256:\w{8}", "sha256:00000000", right))
    assert "Hash mismatch" in workspace.bazel("build", "//own:f", status=1).stderr
    lock.write_text(right)


def test_what_xla_refuses_is_where_the_message_says(first):
    first.write("refused/f.py", (SOURCE / "tests/support/refused_by_xla.py").read_text())
    rule = (
        'jax_to_hlo(name = "f", srcs = ["f.py"], fn = "refused.f.f", input_shapes = {"x": "f32[]"})'
    )
    first.write("refused/BUILD", LOAD + rule)
    path = re.search(
        r"was given is in (\S+)", first.bazel("build", "//refused:f", status=1).stderr
    )[1]
    assert "@mhlo.nonsense" in (first.path / path).read_text()


def test_the_shipped_folder_needs_nothing_else(first, tmp_path):
    first.bazel("build", "//:step", "@rules_jax//cc_consumer:hlo_runner_folder")
    (built,) = first.path.glob("bazel-bin/external/*/cc_consumer/hlo_runner_folder")
    folder = shutil.copytree(built, tmp_path / "shipped", symlinks=True)
    (stored,) = sorted(SOURCE.glob("tests/stored/format*/hlo.pb"))[:1]  # It calls LAPACK too.
    command = [folder / "hlo_runner", shutil.copy(stored, tmp_path), "x=[[2,0],[0,3]]", "n=0"]
    result = subprocess.run(
        command, cwd="/", env={"LD_DEBUG": "files"}, capture_output=True, text=True, check=True
    )
    assert "out.factor: f32[2,2] = [[2, 0], [0, 3]]" in result.stdout
    loaded = re.findall(r"calling init: (\S+)", result.stderr)
    assert len(loaded) > 5 and all(
        path.startswith((str(folder), "/lib", "/usr/lib")) for path in loaded
    )
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    runtime = folder / "rules_jax_runtime"
    assert {str(path) for path in runtime.glob("lib*")} <= set(loaded)
    assert "Apache License" in (runtime / "tensorflow.LICENSE.txt").read_text()
    assert "== Eigen" in (runtime / "tensorflow.THIRD_PARTY_NOTICES.txt").read_text()
    assert "Name: OpenBLAS" in (runtime / "openblas.LICENSE.txt").read_text()
    shutil.rmtree(folder)


@pytest.mark.extended
def test_libraries_with_their_own_lock_and_another_jax(first, new_workspace):
    workspace = new_workspace("own_packages", "git", output_base=first.output_base)
    workspace.bazel("test", "//:features_test")
    assert json.loads((workspace.path / "bazel-bin/features.json").read_text())["jax"] == "0.10.2"


@pytest.fixture(scope="module", params=["", marks.extended("9.0.0")])
def stablehlo_only(request, new_workspace):
    made = new_workspace("stablehlo_only", "git", environment={"RULES_JAX_BAZEL": request.param})
    yield made
    made.bazel("shutdown")


def test_stablehlo_alone_needs_no_tensorflow_and_no_compiler(stablehlo_only):
    workspace = stablehlo_only
    assert [mnemonic for mnemonic, _ in workspace.spawns("//...")] == ["Genrule"] * 2
    assert not list(workspace.output_base.glob("external/*/site-packages/tensorflow"))
    result = run(
        RUNFILES / "cc_consumer/hlo_runner",
        workspace.path / "bazel-bin/probabilities.mlirbc",
        "logits=[[3,3]]",
        environment={"RUNFILES_DIR": str(RUNFILES.parent)},
    )
    assert result.stdout == "out: f32[1,2] = [[0.5, 0.5]]\n"


# The substitute for rules_cc calls Bazel's own C++ rules, which Bazel 9 lacks.
@pytest.mark.parametrize("stablehlo_only", [""], indirect=True)
def test_a_native_library_needs_no_tensorflow(stablehlo_only):
    workspace = stablehlo_only
    workspace.write(
        "native/BUILD",
        """\
        load("@rules_jax//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_report")
        load("@rules_jax//:build_defs.bzl", "jax_to_hlo", "jax_tune")

        jax_to_hlo(name = "hlo", srcs = ["m.py"], fn = "native.m.f", input_shapes = {"x": "f32[2]"})
        jax_cc_library(name = "library", programs = {"F": ":hlo"})
        jax_parity_test(name = "test", target = ":library")
        jax_report(name = "report", program = ":library")
        jax_tune(name = "tune", target = ":library")
        """,
    )
    workspace.write("native/m.py", "def f(x): return x * x")
    targets = [f"//native:{name}" for name in ("library_run", "test", "report", "tune")]
    # Analysis fetches all that the actions would read.
    workspace.bazel("build", "--nobuild", *targets)
    assert not list(workspace.output_base.glob("external/*/site-packages/tensorflow"))
    assert not list(workspace.output_base.glob("external/*rules_jax_compiler"))
    shutil.rmtree(workspace.path / "native")


def test_two_modules_that_give_their_packages_one_name(stablehlo_only):
    workspace = stablehlo_only
    packages = """
        jax = use_extension("@rules_jax//bazel:extensions.bzl", "jax")
        jax.packages(name = "packages", lock = "//:requirements.lock")
        use_repo(jax, "packages")
        """
    workspace.write("robot/MODULE.bazel", 'module(name = "robot")\nbazel_dep(name = "rules_jax")')
    workspace.write("robot/BUILD", "")
    workspace.write(
        "MODULE.bazel",
        'bazel_dep(name = "robot")\nlocal_path_override(module_name = "robot", path = "robot")',
    )
    for folder in (".", "robot"):
        workspace.write(f"{folder}/MODULE.bazel", packages)
        workspace.write(f"{folder}/requirements.lock", termcolor_lock())
    assert workspace.bazel("query", "@packages").stdout == "@packages//:packages\n"

    workspace.edit("robot/requirements.lock", "termcolor==", "termcolor==1")
    error = workspace.bazel("query", "@packages", status=7).stderr
    assert 'the root module and the module robot both call jax.packages(name = "packages")' in error
    assert 'rename one, for example to "stablehlo_only_packages"' in error
