"""The tool without our rules, on the machine's own python3, which must be 3.11 or later."""

import os
import shutil

import pytest

from tests.integration.outsider import RUNFILES, run
from tests.support.progress import without_progress

(UV,) = (
    path.resolve().parents[2] / "uv"
    for path in RUNFILES.parent.glob("*rules_jax_python/prefix/bin/python3")
)


def result_of(program):
    command = [RUNFILES / "cc_consumer/hlo_runner", program, "x=[1,2]", "y=[10,20]"]
    return run(*command, environment={"RUNFILES_DIR": str(RUNFILES.parent)}).stdout


@pytest.fixture(scope="module")
def installed(snapshot, tmp_path_factory):
    """The variables that put it on the PATH."""
    directory = tmp_path_factory.mktemp("pip")
    run("python3", "-m", "venv", directory / "venv")
    python = directory / "venv/bin/python"
    run(python, "-m", "pip", "wheel", "--no-deps", "-w", directory, snapshot.repository)
    run(UV, "pip", "install", "--python", python, *directory.glob("*.whl"))
    return {"PATH": f"{python.parent}:{os.environ['PATH']}"}


@pytest.fixture
def example(snapshot, tmp_path):
    return shutil.copytree(snapshot.repository / "examples/without_rules", tmp_path / "example")


def test_a_makefile(installed, example):
    assert without_progress(run("make", cwd=example, environment=installed).stderr) == ""
    assert result_of(example / "axpy.mlirbc") == "out: f32[2] = [12.5, 25]\n"


def test_a_hand_written_genrule(installed, new_workspace):
    workspace = new_workspace("without_rules", "git", environment=installed)
    workspace.bazel(
        "build", "//:axpy", "--sandbox_add_mount_pair=" + installed["PATH"].partition("/venv")[0]
    )
    assert result_of(workspace.path / "bazel-bin/built/axpy.mlirbc") == "out: f32[2] = [12.5, 25]\n"
    workspace.bazel("shutdown")


def test_the_package_from_git_and_tensorflow_as_an_extra(installed, snapshot, example):
    options = {"cwd": example, "environment": installed}
    run(
        "python",
        "-m",
        "pip",
        "install",
        "--force-reinstall",
        "--no-deps",
        f"git+{snapshot.repository.as_uri()}",
        **options,
    )
    script = "import jax_to_ir; print(jax_to_ir.jax_to_hlo(lambda x: x.T, [('x', 'f32[2,3]')])[1])"
    assert "->f32[3,2]{1,0}" in run("python", "-c", script, **options).stdout
    error = run(
        "jax_to_ir",
        "--flagfile=axpy.flags",
        "--ir_format=TF",
        "--ir_dest=graph.pb",
        status=1,
        **options,
    ).stderr
    assert "jax-to-ir[tensorflow]" in error and not (example / "graph.pb").exists()
