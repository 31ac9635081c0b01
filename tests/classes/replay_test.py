"""From a bad value in a C++ program to the line that made it."""

import json
import subprocess

import numpy as np
import pytest

from tests.classes import controller
from tests.support.driver import ROOT

HERE = ROOT / "tests/classes"
STEP = [HERE / "native_loaded_run", "--method=Step", f"--weights={HERE}/first.npz"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def line_of(fn, offset):
    return f"tests/classes/controller.py:{fn.__code__.co_firstlineno + offset}"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    directory = tmp_path_factory.mktemp("it's saved")
    result = run(HERE / "replay", directory, HERE / "first.npz")
    assert result.returncode == 0
    return directory, result.stdout.splitlines()


def test_a_replay_gives_the_same_bits(saved, tmp_path):
    directory, printed = saved
    flags = [f"--input_dir={directory}/step", f"--output_dir={tmp_path}", "--stop_at_nan"]
    result = run(*STEP, *flags, f"--dump_values={tmp_path}/values", "--dump_operations=tanh")
    assert (result.returncode, result.stderr, printed[0]) == (0, "", "")
    assert np.load(tmp_path / "out.1.npy").tolist() == np.float32(printed[1].split()).tolist()
    last = json.loads((tmp_path / "values/index.json").read_text())["values"][-1]
    hidden = np.load(tmp_path / "out.0.memory.0.npy")
    np.testing.assert_allclose(np.load(tmp_path / "values" / last["file"]), hidden, atol=1e-6)


def test_the_line_of_an_overflow(saved):
    result = run(*STEP, f"--input_dir={saved[0]}/overflow", "--stop_at_nan")
    assert result.returncode == 1
    assert f"{line_of(controller.step, 6)}: mul gives inf at [2]" in result.stderr


def test_with_one_program_and_an_input_that_is_replaced(saved):
    command = [HERE / "single_run", f"--input_dir={saved[0]}/single", "--stop_at_nan"]
    assert f"{line_of(controller.scale, 1)}: mul gives inf at [1,0]" in run(*command).stderr
    assert "[[2, 4, 6], [8, 10, 12]]" in run(*command, "factor=2").stdout


def test_a_method_without_weights_of_a_class_with_them():
    result = run(
        STEP[0],
        STEP[2],
        "--method=Scale",
        "matrix=[[1,2,3],[4,5,6]]",
        "factor=nan",
        "--stop_at_nan",
    )
    assert "the input factor has nan" in result.stderr


def test_failures(saved):
    directory, printed = saved
    assert printed[3] == '"obs" must be a dense row-major array of 16 bytes'
    assert not (directory / "short").exists() and "/dev/null" in printed[4]
    error = run(*STEP, f"--input_dir={directory}/single").stderr
    assert "obs: f32[4]" in error and f"no NAME.npy in {directory}/single" in error
