"""What earlier releases wrote still opens, and gives JAX's numbers."""

import json
from pathlib import Path

import numpy as np
import pytest

from jax_to_ir import manifest
from jax_to_ir.native import profile
from jax_to_ir.report import comparison, files
from tests.driver import Built, assert_same
from tests.stored import model

FOLDERS = sorted(Path(__file__).parent.glob("format*"))
PROGRAMS = ["hlo.pb", "hlo.txt", "stablehlo.mlirbc", "stablehlo.mlir", "tf.pb", "tf.txt"]
INPUTS = {"x": np.array([[2, 0.5], [-1, 3]], "f"), "n": np.int32(3)}


def fields(folder):
    return json.loads((folder / "hlo.json").read_text())


def test_each_format_version_is_stored():
    stored = {fields(folder)["format_version"] for folder in FOLDERS}
    assert stored == set(range(1, manifest.FORMAT_VERSION + 1))


@pytest.mark.parametrize("version", range(1, profile.FORMAT_VERSION + 1))
def test_a_profile_opens_whole(version):
    content = Path(__file__).with_name(f"profile_format{version}.json").read_bytes()
    assert json.loads(profile.parse(content).to_text(1.25)) == json.loads(content)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
class TestFolder:
    @pytest.mark.parametrize("name", PROGRAMS)
    def test_program(self, driver, folder, name):
        built = Built(folder / name, folder / name, fields(folder))
        assert_same(driver.run(built, INPUTS), model.fn(**INPUTS))

    def test_report(self, folder):
        report = files.read(folder / "report.json")
        assert comparison.compare(report, report)["kernels_unchanged"] == len(report["kernels"]) > 0
