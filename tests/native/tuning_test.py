"""jax_tune, and the profiles that it writes. No test depends on what turns out faster."""

import dataclasses
import json
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jax_to_ir.errors import UserError
from jax_to_ir.native import profile
from jax_to_ir.native.settings import CHOICES, MatmulChoice, Options, Settings
from jax_to_ir.tune import search
from jax_to_ir.tune.candidates import CandidateError
from tests.support.driver import LIBRARY_OUTPUTS, ROOT, assert_same
from tests.support.progress import without_progress

SETTINGS = Settings(
    {"vector_bits": 512}, {"f32 1*[70,70]x[70,70]": MatmulChoice("runtime", 48, 32)}
)
TEXT = profile.Profile({"program": "p", "cpu": "c", "threads": 1, "xla": "x"}, SETTINGS).to_text(
    1.5
)


def looped(a):
    return jax.lax.fori_loop(0, 3, lambda _, v: jnp.tanh(a @ v), (a @ a).sum(0))


def generate(built, directory, text, *flags):
    """The action of jax_cc_library. Returns the generated source, and what it printed."""
    (directory / "p.json").write_text(text)
    outputs = [f"--{name}={directory / name}" for name in LIBRARY_OUTPUTS]
    command = [sys.executable, "-B", "-m", "jax_to_ir.native", *outputs, "--class_name=F"]
    command += [f"--export={built.binary}", f"--constants={built.constants}"]
    command += [f"--profile={directory / 'p.json'}", "--target=x86-64-v3", *flags]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    return (directory / "source").read_text(), without_progress(printed)


def test_a_profile_applies_only_to_what_it_was_measured_on(driver, tmp_path):
    built = driver.export(looped, {"a": "f32[70,70]"})
    subject = driver.read({"": built}, is_program=True).subject(0)
    text = profile.Profile(subject, SETTINGS).to_text(1.1)
    default, _ = generate(built, tmp_path, "")
    tuned, printed = generate(built, tmp_path, text)
    assert "{48, 32, false}" in tuned and "{48, 32, false}" not in default and printed == ""

    moved = driver.export(lambda a: looped(a), {"a": "f32[70,70]"})
    assert "{48, 32, false}" in generate(moved, tmp_path, text)[0]
    for key, value in (
        ("program", "0" * 16),
        ("cpu", "x86-64-v2"),
        ("xla", "older 1.0"),
        ("threads", 2),
    ):
        source, printed = generate(built, tmp_path, json.dumps(json.loads(text) | {key: value}))
        assert (
            source == default
            and f"ignoring {tmp_path}/p.json, which is for {key} {value}, not" in printed
        )
    other = driver.export(lambda a: looped(a) + 1, {"a": "f32[70,70]"})
    assert "ignoring" in generate(other, tmp_path, text)[1]
    stored = (ROOT / "tests/stored/profile_format1.json").read_text()
    source, printed = generate(built, tmp_path, stored)
    assert source == default and "xla tensorflow-cpu 2.22.0, not jaxlib" in printed
    assert "p.json: it is damaged" in generate(built, tmp_path, text[:-9])[1]


def test_a_profile_tunes_the_method_that_it_was_measured_on(driver, tmp_path):
    exports = {
        name: driver.export(looped, {"a": f"f32[{n},{n}]"}) for name, n in {"A": 9, "B": 70}.items()
    }
    library = driver.read(exports)
    (path := tmp_path / "p.json").write_text(
        profile.Profile(library.subject(1), SETTINGS).to_text(2)
    )
    assert library.tuned(str(path)) == [Settings(), SETTINGS]


@pytest.mark.parametrize("position", [1, -1])
def test_every_choice_gives_jaxs_numbers(driver, position):
    inputs = {"a": np.random.default_rng(0).normal(size=(70, 70)).astype("f") / 70}
    settings = Settings({name: choices[position] for name, choices in CHOICES.items()})
    built = driver.build_library(driver.export(looped, inputs), settings=settings)
    assert_same(driver.run(built, inputs), jax.jit(looped)(**inputs))


def test_a_profile_reads_back():
    assert profile.parse(TEXT.encode()).settings == SETTINGS
    assert profile.parse(b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode()).settings == SETTINGS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("512", "true", "not one of"),
        ("vector_bits", "bits", "not one of"),
        ("48", "0", "sizes of 1"),
        ('n": 1', 'n": 2', "update rules_jax"),
    ],
)
def test_bad_profiles(old, new, message):
    with pytest.raises(UserError, match=message):
        profile.parse(TEXT.replace(old, new).encode()).checked_settings()


@given(
    st.integers(0, len(TEXT)),
    st.integers(0, 9),
    st.sampled_from(["", "[]", "{}", "null", "-", '"', "1e9"]),
)
def test_a_damaged_profile_is_read_or_refused(start, length, inserted):
    try:
        found = profile.parse((TEXT[:start] + inserted + TEXT[start + length :]).encode())
        settings = found.checked_settings()
    except UserError:
        return
    assert "xla_cpu_prefer_vector_width" in Options(settings=settings).debug_options


@pytest.mark.parametrize(
    ("ratios", "gain"),
    [([1.2] * 6 + [0.5], 1.2), ([1.02] * 7, None), ([1.3, 1.3, 0.9, 1.3, 0.95], None)],
)
def test_a_gain_must_stand_above_the_noise(ratios, gain):
    assert search.speedup_above_noise(ratios) == gain


@dataclasses.dataclass
class Scripted:
    """Stands in for a builder and for its candidates."""

    time: float
    is_right: bool = True
    scratch = ROOT
    code = property(id)

    def build(self, settings):
        return self

    def run(self, *flags):
        if not self.is_right:
            raise CandidateError("output out differs")

    def microseconds(self, seconds):
        return self.time


@pytest.mark.parametrize(
    ("candidate", "is_kept"),
    [(Scripted(5), True), (Scripted(5, is_right=False), False), (Scripted(11), False)],
)
def test_a_candidate_must_be_right_and_faster(candidate, is_kept):
    assert (
        search.Search(candidate, 5, 1).better_of(Scripted(10), Settings(), "it") is candidate
    ) == is_kept


def test_the_command_writes_a_profile(tmp_path):
    command = [
        ROOT / "tests/native/normalize_tune.sh",
        "--runs=3",
        "--seconds=0.01",
        f"--output={tmp_path}/p.json",
    ]
    result = subprocess.run(
        [*command, "x=[[1,2],[3,4]]"], capture_output=True, text=True, check=False
    )
    assert (
        result.returncode == 0
        and "[1/2] epilogues = xla: " in result.stderr
        and "dropped" not in result.stderr
    ), result.stderr
    written = (tmp_path / "p.json").read_bytes()
    assert profile.parse(written).subject["cpu"] == "x86-64-v3"
    result = subprocess.run([*command, "x=[1]"], capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "expected f32[2,2]" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [written]
