"""Damaged and edited artifacts."""

import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.driver import FORMATS


def weighted(x):
    return x * jnp.array([1.25, 2.5, 3.75]) + 7


@pytest.mark.parametrize("form", ["binary", "text"])
@pytest.mark.parametrize("seed", range(len(FORMATS)))
def test_every_damaged_copy_gets_a_message(driver, seed, form, tmp_path):
    whole = getattr(driver.build(weighted, {"x": "f32[3]"}, FORMATS[seed]), form).read_bytes()
    rng, path = np.random.default_rng(seed), tmp_path / "damaged"
    for index in range(200):
        damaged = bytearray(whole)
        if index % 4 == 0:
            del damaged[rng.integers(len(whole)) :]
        else:
            for bit in rng.choice(8 * len(whole), 1 if index % 4 < 3 else 20, replace=False):
                damaged[bit // 8] ^= 1 << bit % 8
        if form == "text" and damaged.rstrip(b"\n") == whole.rstrip(b"\n"):
            continue  # Only its final newlines were cut.
        path.write_bytes(damaged)
        reply = driver.command(path, "x=[1,2,3]")
        assert (reply.status, reply.out) == (1, "") and reply.error.startswith(
            f"hlo_runner: {path}: "
        )


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO"])
def test_an_edited_text_runs_by_an_opt_out(driver, format, tmp_path):
    text = driver.build(weighted, {"x": "f32[3]"}, format).text.read_text()
    edited = text.replace("constant(7)", "constant(9)").replace("7.000000e+00", "9.0")
    (tmp_path / "edited").write_text(edited)
    assert "--allow_edited" in driver.command(tmp_path / "edited", "x=[0,0,4]").error
    assert (
        driver.command(tmp_path / "edited", "x=[0,0,4]", "--allow_edited").out
        == "out: f32[3] = [9, 9, 24]\n"
    )


RESAVED = {
    "no final newline": lambda text: text.rstrip(),
    "more final newlines": lambda text: text + "\n \n\n",
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blanks around CR": lambda text: text.replace("\n", " \r \n"),
    "some CRLF": lambda text: text.replace("\n", "\r\n", 3),
    "CR": lambda text: text.replace("\n", "\r"),
    "leading blank lines": lambda text: "\n\n " + text,
}
NOTES = {"HLO": '/* a "note\n */ // more\n', "STABLEHLO": "// a note\n", "TF": "# a note\n"}


def test_white_space_and_a_leading_comment_are_no_damage(driver, format, tmp_path):
    text = driver.build(weighted, {"x": "f32[3]"}, format).text.read_text()
    path = tmp_path / "resaved"
    for name, resave in (RESAVED | {"note": lambda text: NOTES[format] + text}).items():
        path.write_bytes(resave(text).encode())
        reply = driver.command(path, "x=[4,2,-4]")
        assert reply.out == "out: f32[3] = [12, 12, -8]\n", (name, reply.error)
        for edited in (text.replace("{\n", "{\n;", 1), text.rstrip()[:-1], text + "}"):
            path.write_bytes(resave(edited).encode())
            assert "digest does not match" in driver.command(path, "x=[4,2,-4]").error, name


def test_a_binary_whose_line_ends_were_converted(driver, format, tmp_path):
    whole = driver.build(weighted, {"x": "f32[3]"}, format).binary.read_bytes()
    (tmp_path / "converted").write_bytes(whole.replace(b"\n", b"\r\n") + b"\r\n")
    (tmp_path / "longer").write_bytes(whole + b"\n")
    assert "digest does not match" in driver.command(tmp_path / "longer", "x=[1,2,3]").error
    reply = driver.command(tmp_path / "converted", "x=[1,2,3]")
    assert reply.status == 1 and "digest does not match" in reply.error
