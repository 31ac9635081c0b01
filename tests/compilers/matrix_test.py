"""All that users compile, under each compiler, standard library and language standard."""

import json
import re
import subprocess

import pytest

from tests.support.driver import ROOT

(CLANG,) = ROOT.parent.glob("*clang/clang++")
COMPILERS = {
    "g++": ["g++"],
    "clang, libstdc++": [CLANG, "-stdlib=libstdc++"],
    "clang, libc++": [CLANG, "-stdlib=libc++"],
}
FLAGS = ["-Wall", "-Wextra", "-Werror", "-fno-exceptions", "-fno-rtti", f"-I{ROOT}"]
HEADERS = ["*rules_jax_xla/pjrt", "*rules_jax_ffi/ffi", "*rules_jax_libraries/include"]
FLAGS += [f"-isystem{path}" for pattern in HEADERS for path in ROOT.parent.glob(pattern)]
UNITS = json.loads((ROOT / "tests/compilers/sources.json").read_text())
PUBLIC_HEADERS = [
    "cc_consumer/program.h",
    "cc_consumer/tensor.h",
    "tests/compilers/affine.h",
    "tests/native/everything_threaded.h",
]
# Precompiled, because parsing them is most of the work.
STANDARD_HEADERS = [
    "algorithm",
    "chrono",
    "complex",
    "filesystem",
    "functional",
    "iostream",
    "map",
    "memory",
    "mutex",
    "optional",
    "set",
    "sstream",
    "string",
    "vector",
]


@pytest.fixture(params=["c++17", "c++20", "c++23"])
def standard(request):
    return request.param


@pytest.fixture(params=COMPILERS)
def compiler(request, standard):
    return [*COMPILERS[request.param], f"-std={standard}", *FLAGS]


def diagnostics(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return result.stderr or ("it failed" if result.returncode else "")


def test_the_list_is_whole():
    folders = {re.sub(r"/[^/]*$", "", source) for source, *_ in UNITS}
    parts = [
        "formats",
        "lapack",
        "loader",
        "native/hosted",
        "native/kernels/microkernels",
        "runner",
    ]
    assert folders >= {"tests/compilers", *(f"cc_consumer/{part}" for part in parts)}


def test_sources(compiler, tmp_path):
    header = tmp_path / "standard.h"
    header.write_text("".join(f"#include <{name}>\n" for name in STANDARD_HEADERS))
    assert not diagnostics(*compiler, "-c", "-xc++-header", header, "-o", f"{header}.gch")
    found = [
        diagnostics(*compiler, "-fsyntax-only", *(flags or ["-include", header]), source)
        for source, *flags in UNITS
    ]
    assert not "".join(found)


@pytest.mark.parametrize("header", PUBLIC_HEADERS)
def test_a_public_header_stands_alone(compiler, tmp_path, header):
    (tmp_path / "use.cc").write_text(f'#include "{header}"\n')
    strict = ["-Wpedantic", "-ffast-math"]
    assert not diagnostics(*compiler, *strict, "-fsyntax-only", tmp_path / "use.cc")


def test_a_source_refuses_finite_math():
    source = "cc_consumer/runner/outputs.cc"
    error = diagnostics("g++", "-std=c++17", *FLAGS, "-ffast-math", "-E", source)
    assert "compile this file with -fno-fast-math" in error
