"""jax_to_cc, its CMake functions and load_library, from a wheel and without Bazel."""

import concurrent.futures
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jax_to_ir
from tests.integration import cmake_project
from tests.integration.outsider import RUNFILES

pytestmark = pytest.mark.extended

RNG = np.random.default_rng(0)
PROJECT = """
cmake_minimum_required(VERSION 3.23)
project(two CXX)
find_package(RulesJax REQUIRED)
jax_export(dense FN functions.dense INPUT_SHAPES "x=f32[n,64]" CONSTRAINTS "n <= 500"
  CONSTANTS scale=2.5 WEIGHTS "params=my weights.npz" EMBED_WEIGHTS OFF)
jax_export(advance FN functions.advance
  INPUT_SHAPES "state={'body': {'p': 'f32[2]'}, 'v': 'f32[2]'}" "dt=f32[]")
jax_export(routines FN functions.routines INPUT_SHAPES "a=f32[40,64]" "image=f32[1,4,k,k]" DIMS k=20)
jax_add_library(model SHARED THREADS 2 METHODS Dense=dense Advance=advance Routines=routines)
install(TARGETS model FILE_SET HEADERS)
"""
TWO_STATIC = """
jax_add_library(first STATIC METHODS Step=step)
jax_add_library(second STATIC METHODS Step=step)
file(WRITE ${CMAKE_BINARY_DIR}/both.cc "#include <first.h>\\n#include <second.h>
int main() { float state[4] = {}, a = 0, b = 0;
  return !(First().Step(state, {1, 1, 1}, state, a).ok() &&
           Second().Step(state, {1, 1, 1}, state, b).ok() && b < a && a < 0); }")
add_executable(both ${CMAKE_BINARY_DIR}/both.cc)
target_link_libraries(both PRIVATE first second)
"""


@pytest.fixture(scope="module")
def run(snapshot, tmp_path_factory):
    """Runs a command with the package installed beside a jax that is not the compiler's."""
    directory = tmp_path_factory.mktemp("cc")
    python = Path(sys.executable).resolve()
    subprocess.run([python, "-I", "-m", "venv", directory / "venv"], check=True)
    variables = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    variables |= {"PATH": f"{directory}/venv/bin:{os.environ['PATH']}"}
    variables |= {"XDG_CACHE_HOME": str(directory / "cache")}

    def run(*command, cwd=None, status=0):
        result = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    run("pip", "install", f"{snapshot.repository}[cc]", f"jax=={jax.__version__}", "cmake", "ninja")
    return run


@pytest.fixture
def example(snapshot, tmp_path):
    return shutil.copytree(snapshot.repository / "examples/cmake", tmp_path / "an example")


def configure(run, source, *flags):
    package = run("jax_to_cc", "--cmake_dir").strip()
    run("cmake", "-B", "build", f"-DRulesJax_DIR={package}", *flags, cwd=source)
    return lambda: run("cmake", "--build", "build", "--parallel", "2", cwd=source)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_example_is_built_again_only_after_an_edit(run, example, generator):
    build = configure(run, example, "-G", generator)
    build()
    assert run(example / "build/main") == f"{-np.tanh(1.75 * 0.75):.4f}\n"
    assert "Exporting" not in build()
    source = example / "robot.py"
    source.write_text(source.read_text().replace("0.5", "0.25"))
    assert "cc_consumer" not in build()
    assert run(example / "build/main") == f"{-np.tanh(1.75 * 0.4375):.4f}\n"


def test_two_static_libraries_in_one_binary(run, example):
    lists = example / "CMakeLists.txt"
    lists.write_text(lists.read_text().partition("jax_add_library")[0] + TWO_STATIC)
    configure(run, example, "-G", "Ninja")()
    run(example / "build/both")


def test_a_folder_builds_alone_and_survives_bad_input(run, example):
    shapes = '--input_shapes={"state": "f32[4]", "obs": "f32[3]"}'
    run("jax_to_ir", "--fn=robot.step", shapes, "--ir_format=STABLEHLO", "--ir_dest=s", cwd=example)
    command = ["jax_to_cc", "--method=Step=s", "--output_dir=controller"]
    run(*command, cwd=example)
    (example / "damaged").write_bytes((example / "s").read_bytes()[:-1])
    for flag, cause in {
        "--method=Other=damaged": "damaged is damaged",
        "--method=Other=robot.py": "robot.py is no file that jax_to_ir",
        "--class_name=9": "cannot be the class's name",
        "--target=vax": "--target must be one of",
        "--output_dir=.": "cannot name a library",
    }.items():
        (line,) = run(*command, flag, cwd=example, status=1).splitlines()
        assert cause in line
    run("cmake", "-S", "controller", "-B", "build", "-DBUILD_SHARED_LIBS=ON", cwd=example)
    run("cmake", "--build", "build", "--parallel", "2", cwd=example)
    state, _ = jax_to_ir.load_library(example / "build/libcontroller.so").Step([0] * 4, [2, 4, 6])
    assert state.tolist() == [1, 2, 3, 1]


def test_a_class_from_python(run, tmp_path):
    shutil.copy(cmake_project.__file__, tmp_path / "functions.py")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    params, file = {"w": RNG.normal(size=(64, 96)).astype("f4")}, tmp_path / "my weights.npz"
    np.savez(file, **params)
    (headers,) = RUNFILES.parent.glob("*rules_jax_libraries")
    build = configure(run, tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={headers}")
    build()
    np.savez_compressed(file, **params)
    assert build().count("Exporting") == 1
    run("cmake", "--install", "build", "--prefix", "installed", cwd=tmp_path)
    run("c++", "-std=c++17", "-fsyntax-only", "-I.", "model.h", cwd=tmp_path / "installed/include")

    (path,) = tmp_path.glob("installed/lib*/libmodel.so")
    with pytest.raises(jax_to_ir.LibraryError, match="Model needs `weights`"):
        jax_to_ir.load_library(path)
    model = jax_to_ir.load_library(path, weights=[file], threads=2)

    def assert_same(got, wanted):
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-3, 1e-4), got, wanted)

    batches = [RNG.normal(size=(n, 64)).astype("f4") for n in (1, 37, 500, 499)]
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        for x, result in zip(batches, threads.map(model.Dense, batches), strict=True):
            assert_same(result, cmake_project.dense(params, x, 2.5))
    state = model.Advance({"body": {"p": [1, 2]}, "v": [2, 4]}, dt=0.5)
    assert model.Advance(state, 1)["body"]["p"].tolist() == [4, 8]
    a, image = (RNG.normal(0, 0.3, shape).astype("f4") for shape in ((40, 64), (1, 4, 20, 20)))
    assert_same(model.Routines(a, image), jax.jit(cmake_project.routines)(a, image))

    with pytest.raises(jax_to_ir.LibraryError, match="x is not finite"):
        model.Dense(batches[0] * np.inf)
    with pytest.raises(ValueError, match="n = 501 break the constraint n <= 500"):
        model.Dense(np.ones((501, 64)))
    with pytest.raises(ValueError, match=r"x has the shape \(2, 32\), but must have \(2, 64\)"):
        model.Dense(np.ones((2, 32)))
    with pytest.raises(TypeError, match=r"have no state\.v"):
        model.Advance({"body": {"p": [1, 2]}}, 1)
