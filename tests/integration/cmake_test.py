"""jax_to_cc, its CMake functions and load_library, from a wheel and without Bazel."""

import concurrent.futures
import os
import shutil

import jax
import numpy as np
import pytest

import jax_to_ir
from tests.integration import cmake_project, outsider
from tests.integration.outsider import LOAD, SOURCE, conda_prefix
from tests.integration.snippets_test import FENCED_BLOCK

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
jax_export(routines FN functions.routines
  INPUT_SHAPES "a=f32[40,64]" "image=f32[1,4,k,k]" DIMS k=20)
jax_export(doubled FN functions.doubled INPUT_SHAPES "x=f32[2]"
  CUSTOM_CALLS twice=Twice CC_DEPS twice)
jax_add_library(model SHARED THREADS 2
  METHODS Dense=dense Advance=advance Routines=routines Doubled=doubled)
add_library(twice STATIC twice.cc)
set_target_properties(twice PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(twice PRIVATE RulesJax::ffi)
install(TARGETS model FILE_SET HEADERS)
enable_testing()
jax_add_parity_test(model_test TARGET model INPUTS Advance.dt=0.5)
"""
HANDLER = """
#include "xla/ffi/api/ffi.h"
using namespace xla::ffi;
static Error Run(Buffer<F32> x, ResultBuffer<F32> y) {
  for (int i : {0, 1}) y->typed_data()[i] = 2 * x.typed_data()[i];
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(Twice, Run, Ffi::Bind().Arg<Buffer<F32>>().Ret<Buffer<F32>>());
"""
PORTABLE_SHAPES = '{"a": "f32[40,64]", "image": "f32[1,4,20,20]"}'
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


@pytest.fixture
def example(snapshot, tmp_path):
    return shutil.copytree(snapshot.repository / "examples/cmake", tmp_path / "an example")


@pytest.fixture(scope="module")
def run(snapshot, tmp_path_factory):
    """Runs a command with the package installed beside a jax that is not the compiler's."""
    directory = tmp_path_factory.mktemp("cc")
    outsider.run(conda_prefix("python") / "bin/python3", "-m", "venv", directory / "venv")
    variables = {"PATH": f"{directory}/venv/bin:{os.environ['PATH']}"}

    def run(*command, **options):
        result = outsider.run(*command, environment=variables, **options)
        return result.stdout + result.stderr

    package = f"jax-to-ir[cc] @ git+{snapshot.repository.as_uri()}"
    run("pip", "install", package, f"jax=={jax.__version__}", "cmake", "ninja")
    return run


def configure(run, source, *flags):
    package = run("jax_to_cc", "--cmake_dir").strip()
    run("cmake", "-B", "build", f"-DRulesJax_DIR={package}", *flags, cwd=source)
    return lambda: run("cmake", "--build", "build", "--parallel", "2", cwd=source)


def test_the_docs_work_as_written(run, example):
    blocks = FENCED_BLOCK.findall((SOURCE / "docs/cmake.md").read_text())
    assert blocks[0][1].startswith("pip install")  # The fixture has done that.
    for language, block in blocks[1:]:
        if language == "cmake":
            lines = map(str.strip, (example / "CMakeLists.txt").read_text().splitlines())
            assert set(block.splitlines()) <= set(lines)
        else:
            command = {"sh": ["bash", "-ec"], "python": ["python", "-c"]}[language]
            printed = run(*command, block, cwd=example)
    assert printed == "[1. 2. 3. 1.]\n"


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
    build = configure(run, example, "-G", "Ninja")
    build()
    # g++ takes two copies of a header for one only if they were written in the same second.
    for header in (example / "build/rules_jax/second/cc_consumer").rglob("*.h"):
        os.utime(header, (0, 0))
    (example / "build/both.cc").touch()
    build()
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
    (tmp_path / "twice.cc").write_text(HANDLER)
    build = configure(run, tmp_path, "-G", "Ninja")
    build()
    np.savez_compressed(file, **params)
    assert build().count("Exporting") == 1
    run("ctest", "--test-dir", "build", "--no-tests=error", "--output-on-failure", cwd=tmp_path)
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
    assert model.Doubled([1, 2]).tolist() == [3, 5]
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


def test_a_parity_test_fails_when_the_library_differs(run, example):
    configure(run, example, "-G", "Ninja", "-DBUILD_TESTING=ON")()
    run("ctest", "--test-dir", "build", "--no-tests=error", cwd=example)
    source = example / "robot.py"
    source.write_text(source.read_text().replace("0.5", "0.25"))
    said = run("ctest", "--test-dir", "build", "--output-on-failure", cwd=example, status=8)
    assert "Step, run from C++, differs from jax.jit" in said


def test_a_toolchain_file_for_aarch64(run, example):
    compiler, emulator = conda_prefix("gcc_aarch64"), conda_prefix("qemu_aarch64")
    libstdcxx = next(compiler.glob("**/aarch64-*/**/libstdc++.so.6"))
    (example / "arm.cmake").write_text(
        "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR aarch64)\n"
        f"set(CMAKE_CXX_COMPILER {compiler}/bin/aarch64-conda-linux-gnu-g++)\n"
        f"set(CMAKE_CROSSCOMPILING_EMULATOR {emulator}/bin/qemu-execve-aarch64\n"
        f"  -L {emulator}/aarch64-conda-linux-gnu/sysroot -E LD_LIBRARY_PATH={libstdcxx.parent})\n"
    )
    configure(run, example, "-G", "Ninja", "--toolchain=arm.cmake", "-DBUILD_TESTING=ON")()
    assert (example / "build/main").read_bytes()[18] == 0xB7
    run("ctest", "--test-dir", "build", "--no-tests=error", "--output-on-failure", cwd=example)


def folder_of_routines(command, directory, target):
    """`command` runs jax_to_ir or jax_to_cc."""
    directory.mkdir(exist_ok=True)
    shutil.copy(cmake_project.__file__, directory / "functions.py")
    flags = [
        "--fn=functions.portable",
        f"--input_shapes={PORTABLE_SHAPES}",
        "--ir_format=STABLEHLO",
    ]
    command("jax_to_ir", *flags, "--ir_dest=f", cwd=directory)
    command("jax_to_cc", "--method=F=f", "--output_dir=same", f"--target={target}", cwd=directory)
    files = (path for path in (directory / "same").rglob("*") if path.is_file())
    return {str(path.relative_to(directory / "same")): path.read_bytes() for path in files}


def assert_same_bytes(ours, theirs):
    assert [name for name in theirs if ours[name] != theirs[name]] == []
    assert b"kernel" in theirs["same.kernels.o"]


def test_bazel_writes_the_same_bytes(run, new_workspace, tmp_path):
    workspace = new_workspace("stablehlo_only", "git")
    shutil.copy(cmake_project.__file__, workspace.path / "functions.py")
    (workspace.path / "BUILD").write_text(
        f'{LOAD}jax_to_hlo(name = "f", srcs = ["functions.py"], fn = "functions.portable", '
        f'input_shapes = {PORTABLE_SHAPES})\njax_cc_library(name = "same", programs = {{"F": "f"}})'
    )
    workspace.bazel("build", "//:same.h")
    names = [f"same.{suffix}" for suffix in ("h", "cc", "data.o", "kernels.o")]
    theirs = {name: (workspace.path / "bazel-bin" / name).read_bytes() for name in names}
    workspace.bazel("shutdown")
    assert_same_bytes(folder_of_routines(run, tmp_path, "x86-64-v3"), theirs)


def test_an_aarch64_host_writes_the_same_bytes(run, snapshot, tmp_path):
    emulator, python = conda_prefix("qemu_aarch64"), conda_prefix("python", machine="aarch64")
    qemu, packages = emulator / "bin/qemu-execve-aarch64", tmp_path / "site-packages"
    flags = ["--python-platform=aarch64-manylinux_2_28", "--python-version=3.12"]
    wanted = [f"{snapshot.repository}[cc]", f"jax=={jax.__version__}"]
    run(conda_prefix("python") / "bin/uv", "pip", "install", "--target", packages, *flags, *wanted)
    variables = [f"PYTHONPATH={packages}", f"QEMU_EXECVE={qemu}", "QEMU_CPU=cortex-a72"]
    variables += [f"QEMU_LD_PREFIX={emulator}/aarch64-conda-linux-gnu/sysroot"]
    variables += ["PATH=/nonexistent"]  # pip would try this machine's uname in the emulator.

    def emulated(tool, *arguments, cwd):
        # The variable names an x86-64 processor.
        start = ["env", "-u", "OPENBLAS_CORETYPE", *variables, qemu, python / "bin/python3", "-P"]
        module = {"jax_to_ir": "__main__", "jax_to_cc": "cc.command"}[tool]
        run(*start, "-c", f"from jax_to_ir.{module} import main; main()", *arguments, cwd=cwd)

    for target in ("x86-64-v3", "linux_aarch64"):
        theirs = folder_of_routines(emulated, tmp_path / "aarch64", target)
        assert_same_bytes(folder_of_routines(run, tmp_path / "x86_64", target), theirs)
