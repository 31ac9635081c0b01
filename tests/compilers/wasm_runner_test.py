"""A library's binary where size_t has 32 bits."""

import json
import struct
import subprocess
import zipfile

import numpy as np
import pytest
import safetensors.numpy

from tests.support.driver import ROOT

WEIGHTS = {"scale": np.array(2, np.float32), "shift": np.array([1.5, -3, 7], np.float32)}
X, PRINTED = "x=[1,2,0.1]", "out: f32[3] = [3.5, 1, 7.2]\n"


@pytest.fixture
def run(tmp_path):
    safetensors.numpy.save_file(WEIGHTS, tmp_path / "w.safetensors")
    command = [ROOT / "tests/compilers" / f"affine_run.wasm{end}" for end in (".emulator", "")]
    return lambda *arguments: subprocess.run(
        [*command, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
    )


def write_sparse(path, start, hole, end=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(len(start) + hole)
        file.seek(0, 2)
        file.write(end)


def write_safetensors(path, shape, offsets):
    """The values of `shift` come after a hole of 4 GB."""
    entries = {
        "scale": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]},
        "shift": {"dtype": "F32", "shape": shape, "data_offsets": [4 + n for n in offsets]},
    }
    header = json.dumps(entries).encode()
    start = struct.pack("<Q", len(header)) + header + WEIGHTS["scale"].tobytes()
    write_sparse(path, start, 2**32, WEIGHTS["shift"].tobytes())


def test_it_reads_writes_and_compares(run, tmp_path):
    np.savez(tmp_path / "w.npz", **{name: array.astype(">f8") for name, array in WEIGHTS.items()})
    assert run(X, "--weights=w.npz").stdout == PRINTED
    np.save(tmp_path / "x.npy", np.array([1, 2, -(2**40)]))
    assert run("x=@x.npy", "--weights=w.safetensors", "--output_dir=a/b").returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "a/b/out.npy"), [3.5, 1, -(2**41)])
    assert "at [2] it is 7.2" in run(X, "--weights=w.npz", "--expect_dir=a/b").stderr


def test_it_reads_compressed_shards_through_their_index(run, tmp_path):
    for name, array in WEIGHTS.items():
        np.savez_compressed(tmp_path / f"{name}.npz", **{name: array})
    index = {"weight_map": {name: f"{name}.npz" for name in WEIGHTS}}
    (tmp_path / "index.json").write_text(json.dumps(index))
    assert run(X, "--weights=index.json").stdout == PRINTED
    assert run(X, "--weights=shift.npz", "--weights=scale.npz").stdout == PRINTED


def test_it_reads_weights_that_lie_past_4_gb(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "far.npz", "w") as archive:
        for name, array in WEIGHTS.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
            archive.start_dir += 2**32  # The next member comes after a hole.
    assert run(X, "--weights=far.npz").stdout == PRINTED


def test_a_gap_of_4_gb_in_a_safetensors_file_is_not_taken_for_none(run, tmp_path):
    write_safetensors(tmp_path / "far.safetensors", [3], [2**32, 2**32 + 12])
    assert "do not cover its bytes" in run(X, "--weights=far.safetensors").stderr


@pytest.mark.parametrize(
    ("shape", "message"),
    [([3], "its offsets do not match its shape"), ([2**30 + 3], "too large for a 32-bit target")],
)
def test_a_size_of_4_gb_and_12_bytes_is_not_taken_for_12(run, tmp_path, shape, message):
    write_safetensors(tmp_path / "big.safetensors", shape, [0, 2**32 + 12])
    assert message in run(X, "--weights=big.safetensors").stderr


def test_a_npy_file_with_4_gb_too_many_is_refused(run, tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones(3, np.float32))
    write_sparse(path, path.read_bytes(), 2**32)
    assert "it is too long" in run("x=@x.npy", "--weights=w.safetensors").stderr
