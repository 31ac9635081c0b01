"""What jax_binary_folder ships with native libraries."""

import re
import shutil
import subprocess

import numpy as np

from tests.native.freestanding import functions
from tests.support.driver import ROOT

HERE = ROOT / "tests/native/freestanding"
X = (functions.WEIGHTS @ functions.WEIGHTS.T / 64 + np.eye(64)).astype("f4")


def contents(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def run_a_copy(binary, directory):
    """Away from all runfiles. Returns the copy and the libraries that it loaded."""
    folder = shutil.copytree(HERE / f"{binary}_folder", directory / "shipped")
    np.save(directory / "x.npy", X)
    command = [folder / binary, f"x=@{directory}/x.npy", f"--output_dir={directory}"]
    result = subprocess.run(
        command, cwd="/", env={"LD_DEBUG": "files"}, capture_output=True, text=True, check=True
    )
    return folder, re.findall(r"calling init: (\S+)", result.stderr)


def test_a_library_that_does_not_call_openblas_ships_alone(tmp_path):
    folder, _ = run_a_copy("matmul_run", tmp_path)
    assert contents(folder) == ["matmul_run"]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), functions.matmul(X), atol=1e-5)


def test_openblas_ships_with_its_notices_and_only_what_it_loads(tmp_path):
    folder, loaded = run_a_copy("mixture_run", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "out.6.npy"), np.linalg.eigvalsh(X), atol=1e-5)

    runtime = folder / "rules_jax_runtime"
    from_the_folder = [path for path in loaded if not path.startswith(("/lib", "/usr/lib"))]
    assert sorted(from_the_folder) == sorted(map(str, runtime.glob("lib*")))
    assert [path.name for path in runtime.glob("*.txt")] == ["openblas.LICENSE.txt"]
    notices = (runtime / "openblas.LICENSE.txt").read_text()
    for library in runtime.glob("lib*"):
        assert f"Files: scipy.libs/{re.match('[a-z_]+', library.name)[0]}*" in notices


def test_one_library_that_calls_openblas_is_enough():
    runtime = contents(HERE / "both_folder/rules_jax_runtime")
    assert "libscipy_openblas.so" in runtime
    assert runtime == contents(HERE / "mixture_run_folder/rules_jax_runtime")
