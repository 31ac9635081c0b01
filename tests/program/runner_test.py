"""hlo_runner: its inputs, its outputs and what it says about bad ones."""

import io
import json
import os
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tests.support.driver import HLO_RUNNER

M = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
GOOD = ["m=[[1,2,3],[4,5,6]]", "n=2"]
PRINTED = "out.count: s8[] = 3\nout.scaled: f32[2,3] = [[2, 4, 6], [8, 10, 12]]\n"


def scale(m, n):
    return {"scaled": m * n, "count": n + 1}


@pytest.fixture(scope="module")
def program(driver):
    return driver.build(scale, {"m": "f32[2,3]", "n": "s8[]"})


@pytest.fixture(scope="module")
def echo(driver):
    """Returns any matrix of the widest type as it is."""
    with jax.enable_x64(True):
        return driver.build(lambda x: x, {"x": "c128[2,3,2]"})


def process(*arguments, **options):
    return subprocess.run(
        [HLO_RUNNER, *arguments], capture_output=True, text=True, check=False, **options
    )


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def test_success_is_silent_whatever_the_environment(driver, format, tmp_path):
    built = driver.build(scale, {"m": "f32[2,3]", "n": "s8[]"}, format)
    environment = {"XLA_FLAGS": "--nonsense", "TF_XLA_FLAGS": "--nonsense"}
    environment |= {k: v for k, v in os.environ.items() if k.startswith(("OPENBLAS", "RUNFILES"))}
    result = process(built.binary, *GOOD, env=environment, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == PRINTED


@settings(max_examples=60)
@given(
    st.data(),
    arrays.integer_dtypes(sizes=(8, 16, 32))
    | arrays.unsigned_integer_dtypes(sizes=(8, 16, 32))
    | arrays.floating_dtypes()
    | arrays.complex_number_dtypes()
    | arrays.boolean_dtypes(),
    st.sampled_from("CF"),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
)
def test_any_npy_that_numpy_writes(driver, echo, data, dtype, order, version):
    array = np.asarray(data.draw(arrays.arrays(dtype, (2, 3, 2), fill=st.nothing())), order=order)
    directory = driver.new_directory()
    (directory / "x.npy").write_bytes(npy_bytes(array, version))
    reply = driver.command(echo.binary, f"x=@{directory}/x.npy", "--output_dir", directory)
    assert reply.status == 0, reply.error
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(np.load(directory / "out.npy"), array.astype(np.complex128))


@settings(max_examples=30)
@given(arrays.arrays(np.complex128, (2, 3, 2), fill=st.nothing()))
def test_literals_and_printing_lose_nothing(driver, echo, array):
    printed = driver.command(echo.binary, f"x={array.tolist()}").out.split("=")[1]
    np.testing.assert_array_equal(driver.run(echo, {}, f"x={printed}")["out"], array)


@settings(max_examples=60)
@given(st.text("[](),1.e-+jn ", max_size=12))
def test_any_literal_is_read_or_refused(driver, program, text):
    reply = driver.command(program.binary, GOOD[0], f"n={text}")
    if reply.status == 0:
        assert f"s8[] = {np.int8(complex(text.replace(' ', '')).real) + 1}\n" in reply.out
    else:
        assert reply.error.startswith("hlo_runner: input n: ")


def test_float64_is_rounded_for_an_f32_parameter(driver, program):
    wide = M.astype(np.float64) / 7
    outputs = driver.run(program, {"m": wide, "n": np.int64(1)})
    np.testing.assert_array_equal(outputs["out.scaled"], wide.astype(np.float32))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (GOOD[:1], "missing inputs (n: s8[])"),
        ([*GOOD, "k=1"], "there is no input k; the program takes (m: f32[2,3], n: s8[])"),
        ([*GOOD, "1=1"], "n is given twice"),
        (["m=[1,2,3,4,5,6]", "n=1"], "input m: expected f32[2,3], but got the shape [6]"),
        (["m=[[1,2,3],[4,5]]", "n=1"], "rows differ in shape"),
        (["m=[[1 2 3],[4 5 6]]", "n=1"], "expected `,` or `]` at character 5"),
        (["m=" + "[" * 9999, "n=1"], "nested more than 64 deep"),
        (["m=[[1e39,2,3],[4,5,6]]", "n=1"], "1e39 does not fit in f32"),
        ([GOOD[0], "n=128"], "128 does not fit in s8"),
        ([GOOD[0], "n=1.5"], "1.5 does not fit in s8"),
        ([GOOD[0], "n=1,5"], "expected the end"),
        ([GOOD[0], "n=n.npy"], "a file is written @n.npy"),
        ([GOOD[0], "n=@absent.npy"], "cannot read absent.npy"),
        ([*GOOD, "--output_dir=/dev/null/x"], "cannot create"),
    ],
    ids=range(14),
)
def test_bad_inputs(driver, program, arguments, message):
    reply = driver.command(program.binary, *arguments)
    assert (reply.status, reply.out) == (1, "")
    assert message in reply.error and reply.error.count("\n") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"1,2,3\n4,5,6\n", "not a .npy file"),
        (b"PK\3\4....", "a .npz archive"),
        (npy_bytes(M)[:40], "cut short"),
        (npy_bytes(M)[:-1], "f32[2,3] takes 24 bytes, but it has 23"),
        (npy_bytes(M) * 2, "too long"),
        (npy_bytes(M.T), "expected f32[2,3], but got the shape [3,2]"),
        (
            npy_bytes(M).replace(b"(2, 3), }" + b" " * 20, b"(9999999999,9999999999), }   "),
            "too large",
        ),
        (npy_bytes(np.array(["text"])), "not a number type"),
        (npy_bytes(M.astype(jnp.bfloat16)), "not a number type"),
        (npy_bytes(np.zeros(2, "f4,f4")), "records"),
        (npy_bytes(M + 1j), "1+1j at [0,0] does not fit in f32"),
        (npy_bytes(np.full((2, 3), 2**24 + 1)), "16777217 at [0,0] does not fit in f32"),
    ],
    ids=range(13),
)
def test_bad_npy_files(driver, program, tmp_path, content, message):
    (tmp_path / "m.npy").write_bytes(content)
    reply = driver.command(program.binary, f"m=@{tmp_path}/m.npy", "n=1")
    assert reply.status == 1 and message in reply.error


@pytest.mark.parametrize("arguments", [[], ["p", "--nonsense"], ["p", "x"], ["p", "--rtol=-1"]])
def test_usage(arguments):
    result = process(*arguments)
    assert result.returncode == 2 and "usage: hlo_runner" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "it is empty"), (b"\x89PNG\r\n", "not a program"), (npy_bytes(M), "not a program")],
    ids=range(3),
)
def test_foreign_files(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    result = process(tmp_path / "file")
    assert result.returncode == 1 and message in result.stderr and "expected HLO" in result.stderr


def test_a_manifest_a_directory_and_a_missing_file(driver, program, tmp_path):
    assert "it is a manifest" in driver.command(program.binary.with_name("manifest")).error
    assert "Is a directory" in driver.command(tmp_path).error
    assert "No such file" in driver.command(tmp_path / "absent").error


@pytest.mark.parametrize("form", ["binary", "text"])
def test_cut_files(driver, format, form, tmp_path):
    def looping(m, n):
        return jax.lax.fori_loop(0, n, lambda _, x: x * 2, m)

    built = driver.build(looping, {"m": "f32[2,3]", "n": "s32[]"}, format)
    whole = getattr(built, form).read_bytes()
    line_ends = [i + 1 for i, byte in enumerate(whole) if byte == 10][:: 1 if form == "text" else 9]
    path = tmp_path / "cut"
    for size in sorted({*range(1, len(whole), len(whole) // 40), *line_ends[-40:]} - {len(whole)}):
        path.write_bytes(whole[:size])
        reply = driver.command(path, *GOOD)
        if form == "text" and not whole[size:].strip():
            assert reply.out == "out: f32[2,3] = [[4, 8, 12], [16, 20, 24]]\n"
        else:
            assert reply.status == 1 and reply.error.startswith(f"hlo_runner: {path}: ")
    path.write_bytes(whole[:-70])
    result = process(path, *GOOD)
    assert result.returncode == 1 and result.stderr.startswith("hlo_runner: "), result.stderr


def test_an_unknown_opcode_is_reported_as_drift(driver, program, tmp_path):
    text = program.text.read_text().replace(program.manifest["xla"], "jaxlib 0.12.1")
    (tmp_path / "new.txt").write_text(text.replace(" multiply(", " fma("))
    error = driver.command(tmp_path / "new.txt", *GOOD).error
    assert "jaxlib 0.12.1" in error and program.manifest["xla"] in error and "fma" not in error


def test_a_newer_format_version(driver, program, tmp_path):
    (tmp_path / "new.pb").write_bytes(
        program.binary.read_bytes().replace(b"version`:1", b"version`:9")
    )
    assert "format version 9" in driver.command(tmp_path / "new.pb", *GOOD).error


def test_text_as_an_editor_on_windows_saves_it(driver, format, tmp_path):
    built = driver.build(scale, {"m": "f32[2,3]", "n": "s8[]"}, format)
    (tmp_path / "t").write_bytes(b"\xef\xbb\xbf" + built.text.read_bytes().replace(b"\n", b"\r\n"))
    assert driver.command(tmp_path / "t", *GOOD).out == PRINTED


def test_expect_dir(driver, program, tmp_path):
    arguments = [program.binary, *GOOD, f"--expect_dir={tmp_path}"]
    assert "out.count.npy" in driver.command(*arguments).error
    np.save(tmp_path / "out.count.npy", 3)
    np.save(tmp_path / "out.scaled.npy", 2.0 * M)
    assert driver.command(*arguments).status == 0
    for wrong, shown in ((10.5, "10.5"), (np.nan, "nan"), (np.inf, "inf")):
        np.save(tmp_path / "out.scaled.npy", np.where(M == 5, wrong, 2 * M))
        error = driver.command(*arguments).error
        assert f"output out.scaled: at [1,1] it is 10, expected {shown} (1 of 6" in error
    np.save(tmp_path / "out.scaled.npy", 2.1 * M)
    assert driver.command(*arguments, "--rtol=0.1").status == 0
    np.save(tmp_path / "out.count.npy", 4)
    assert "out.count: at [] it is 3, expected 4" in driver.command(*arguments, "--atol=9").error


def test_small_values_are_not_waved_through(driver, tmp_path):
    built = driver.build(lambda x: x * 1e-9, {"x": "f32[]"})
    np.save(tmp_path / "out.npy", 2e-9)
    reply = driver.command(built.binary, "x=1", f"--expect_dir={tmp_path}")
    assert reply.status == 1 and "it is 1e-09, expected 2e-09" in reply.error


def test_benchmark_and_signature(driver, program):
    times = json.loads(driver.command(program.binary, *GOOD, "--benchmark").out)
    assert 0 < times["median_us"] <= times["p99_us"]
    assert driver.command(program.binary, "--signature").out == (
        "(m: f32[2,3], n: s8[]) -> (out.count: s8[], out.scaled: f32[2,3])\n"
    )


def test_a_result_too_large_for_memory(driver):
    built = driver.build(lambda x: jnp.full((2**21, 2**21), x), {"x": "f32[]"})
    assert "cannot allocate" in driver.command(built.binary, "x=1").error


def test_the_example_prints_jaxs_numbers_from_any_directory(tmp_path):
    from models import prog

    x, y = (1 + np.arange(size, dtype="f") % n for size, n in ((8 * 128, 7), (128 * 32, 5)))
    expected = jax.jit(prog.fn)(x.reshape(8, 128), y.reshape(128, 32), 3.14159)[0, :4]
    output = subprocess.check_output([HLO_RUNNER.with_name("example")], cwd=tmp_path, text=True)
    np.testing.assert_allclose(np.array(output.split("=")[-1].split(), float), expected, rtol=2e-6)


def test_fill_gives_only_the_missing_inputs(driver, program):
    filled = driver.command(program.binary, "n=3", "--fill=0.5")
    assert filled.out.endswith("[[1.5, 1.5, 1.5], [1.5, 1.5, 1.5]]\n")
    assert "--fill=0" in driver.command(program.binary, "n=3").error
    assert "--fill, for n" in driver.command(program.binary, "--fill=0.5").error
    assert "expected one number" in driver.command(program.binary, "--fill=[1,2]").error
