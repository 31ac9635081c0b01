"""The generated header, under g++ and clang, from C++ and C."""

import subprocess

import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

from jax_to_ir.errors import UserError
from jax_to_ir.native.emit import names
from tests.support.driver import CXX_FLAGS, ROOT

AWKWARD = [
    "class",
    "a.b",
    "a_b",
    "a b",
    "größe",
    "*/ \\",
    "??/",
    "9",
    "NULL",
    "Run",
    "inputs",
    "Tested",
]
COMPILERS = {"g++": ["g++"], "clang": list(ROOT.parent.glob("*clang/clang++"))}


def compile_with(command, directory, source, language="c++", flags=CXX_FLAGS):
    (directory / "use.txt").write_text('#include "f.h"\n' + source)
    arguments = [*flags, "-fsyntax-only", "-x", language, "use.txt"]
    return subprocess.run(
        [*command, *arguments], cwd=directory, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def awkward(driver):
    shapes = dict.fromkeys(AWKWARD, "f32[2]") | {"m": "bf16[2,3]", "none": "s32[0]"}
    return driver.generate(
        driver.export(lambda **named: {"int": sum(named[n] for n in AWKWARD)}, shapes),
        is_program=True,
    )


def test_spellings():
    assert names.identifiers(AWKWARD, [*names.PROGRAM_MEMBERS, "Tested"]) == [
        *("class_", "a_b_2", "a_b", "a_b_3", "gr_e", "v", "v_2", "v_9"),
        *("NULL_", "Run_", "inputs", "Tested_"),
    ]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_it_compiles_without_warnings(awkward, compiler):
    source = """
        bool Use(Tested::Inputs& in, Tested::Outputs& out) {
          in.class_ = {1, 2};
          in.m(1, 2).bits = 0;
          return Tested().Run(in, out).ok() && out.out_int[0] > 0;
        }"""
    result = compile_with(COMPILERS[compiler], awkward, source)
    assert (result.returncode, result.stderr) == (0, "")


def test_it_compiles_as_c(awkward):
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    result = compile_with(
        ["gcc"], awkward, "const char* f(void) { return Tested_initialize(); }", "c", flags
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("array", "fits"), [("float, 2, 3", True), ("float, 3, 2", False), ("double, 2, 3", False)]
)
def test_a_wrong_shape_is_a_compile_error(driver, array, fits):
    directory = driver.generate(
        driver.export(lambda x: x.sum(), {"x": "f32[2,3]"}), "a::b::C", is_program=True
    )
    parameters = f"rules_jax::Array<{array}>& x, rules_jax::Array<float>& y"
    source = f"bool Use({parameters}) {{ return a::b::C().Run(x, y).ok(); }}"
    result = compile_with(["g++"], directory, source)
    assert (result.returncode == 0) == fits
    assert fits or "no matching function for call to" in result.stderr


def test_it_documents_itself(driver):
    header = (
        driver.generate(driver.export(lambda x: x @ x.T + 1, {"x": "f32[2,3]"}), is_program=True)
        / "f.h"
    ).read_text()
    for part in ('"x": f32[2,3]', '"out": f32[2,2]', "bytes of scratch", "x86-64-v3", "Threads:"):
        assert part in header


@pytest.mark.parametrize("class_name", ["class", "a::", "a b", "9a", "Run", "A{};"])
def test_a_bad_class_name(class_name):
    with pytest.raises(UserError, match="robot::Policy"):
        names.class_parts(class_name)


def test_a_failed_check_is_the_status_of_run(driver):
    def fn(x):
        checkify.check(x.min() > 0, 'the "least" of {} is {:.1f} \\ ??/', x, x.min())
        return jnp.sqrt(x)

    built = driver.build(fn, {"x": "f32[2]"}, "NATIVE")
    assert driver.run(built, {"x": np.float32([4, 9])})["out"].tolist() == [2, 3]
    reply = driver.command(built.binary, "x=[4,-1]")
    assert reply.status == 1 and 'the "least" of [4. -1.] is -1.0 \\ ??/ (' in reply.error
