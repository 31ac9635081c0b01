"""What earlier releases wrote still opens, means what it meant, and gives JAX's numbers."""

import hashlib
import json
import re
import shutil
import urllib.parse
from pathlib import Path

import numpy as np
import pytest

from jax_to_ir.export.writers import manifest
from jax_to_ir.native import profile
from jax_to_ir.native.settings import MatmulChoice
from jax_to_ir.report import build, comparison, files
from jax_to_ir.signature import stamp
from tests.stored import model
from tests.support.driver import Built, assert_same

HERE = Path(__file__).parent
FOLDERS = sorted(HERE.glob("format*"))
PROGRAMS = ["hlo.pb", "hlo.txt", "stablehlo.mlirbc", "stablehlo.mlir", "tf.pb", "tf.txt"]
INPUTS = {"x": np.array([[2, 0.5], [-1, 3]], "f"), "n": np.int32(3)}
SIGNATURE = "(x: f32[2,2], n: s32[]) -> (out.factor: f32[2,2], out.gelu: f32[2,2])\n"


def fields(folder):
    return json.loads((folder / "hlo.json").read_text())


def built(folder, path):
    return Built(path, path, fields(folder))


def test_each_format_version_is_stored():
    stored = {fields(folder)["format_version"] for folder in FOLDERS}
    assert stored == set(range(1, manifest.FORMAT_VERSION + 1))
    reports = {files.read(folder / "report.json")["format_version"] for folder in FOLDERS}
    assert reports == set(range(1, build.FORMAT_VERSION + 1))


@pytest.mark.parametrize("version", range(1, profile.FORMAT_VERSION + 1))
def test_a_profile(version):
    content = (HERE / f"profile_format{version}.json").read_bytes()
    read = profile.parse(content)
    assert read.subject == {
        "program": "0123456789abcdef",
        "cpu": "x86-64-v3",
        "threads": 1,
        "xla": "tensorflow-cpu 2.22.0",
    }
    assert read.settings.matmuls == {"f32 1*[64,128]x[128,128]": MatmulChoice("runtime", 48, 384)}
    assert read.settings.compiler == json.loads(content)["compiler"] != {}
    assert json.loads(read.to_text(1.25)) == json.loads(content)


def test_a_value_dump(driver, tmp_path):
    stored = json.loads((HERE / "values_format1.json").read_text())
    shutil.copyfile(HERE / "values_format1.json", tmp_path / "index.json")
    for value in stored["values"]:
        (tmp_path / value["file"]).touch()
    program = built(FOLDERS[0], FOLDERS[0] / "hlo.pb")

    driver.run(program, INPUTS, f"--dump_values={tmp_path}", "--dump_operations=tanh")
    assert not list(tmp_path.glob("*dot*")), "the stored dump was not replaced"
    driver.run(program, INPUTS, f"--dump_values={tmp_path}", "--dump_operations=dot,tanh")
    fresh = json.loads((tmp_path / "index.json").read_text())
    assert {value.pop("library_source") for value in fresh["values"]} == {""}  # A later key.
    assert fresh == stored
    (square,) = (v for v in stored["values"] if v["operation"] == "dot" and not v["iterations"])
    np.testing.assert_array_equal(np.load(tmp_path / square["file"]), [[4.25, -0.5], [-0.5, 10]])


def test_a_serialized_jax_export(driver):
    program = built(FOLDERS[0], HERE / "jax_export_0.11.2.bin")
    outputs = driver.run(program, {"arg0": INPUTS["x"], "arg1": INPUTS["n"]})
    assert_same(outputs, model.fn(**INPUTS))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
class TestFolder:
    @pytest.mark.parametrize("name", PROGRAMS)
    def test_program(self, driver, folder, name):
        assert_same(driver.run(built(folder, folder / name), INPUTS), model.fn(**INPUTS))

    @pytest.mark.parametrize("name", PROGRAMS)
    def test_digest(self, driver, folder, name, tmp_path):
        content = (folder / name).read_bytes()
        (digits,) = re.findall(rb";rules_jax\.digest:([0-9a-f]{64})", content)[:1]
        (tmp_path / name).write_bytes(unsealed := content.replace(digits, b"0" * 64))
        assert hashlib.sha256(unsealed).hexdigest() == digits.decode()
        assert "its digest does not match" in driver.command(tmp_path / name).error
        stamp.seal(tmp_path / name)
        assert (tmp_path / name).read_bytes() == content

    @pytest.mark.parametrize("name", ["hlo.txt", "stablehlo.mlir", "tf.txt"])
    def test_text_after_an_editor(self, driver, folder, name, tmp_path):
        content = (folder / name).read_bytes()
        (tmp_path / name).write_bytes(content.rstrip().replace(b"\n", b" \r\n"))
        assert driver.command(tmp_path / name, "--signature").out == SIGNATURE

    def test_stamp(self, folder):
        text = (folder / "hlo.txt").read_text()
        (escaped,) = re.findall(r"rules_jax\.stamp:(.*?);", text)
        assert json.loads(urllib.parse.unquote(escaped.replace("`", '"'))) == fields(folder)
        assert stamp.encode(fields(folder)).rstrip("0") in text

    def test_manifest(self, folder):
        stored, fresh = fields(folder), fields(HERE)
        assert stored["inputs"][1] == {"name": "n", "dtype": "s32", "shape": []}
        assert stored["needs"] == {"lapack": ["lapack_spotrf_ffi"], "custom_calls": {}}
        for key in stored.keys() - {"format_version", "xla", "jax"}:
            assert fresh[key] == stored[key], key

    def test_report(self, folder):
        stored, fresh = files.read(folder / "report.json"), files.read(HERE / "report.json")
        # Two 2x2 matmuls, one of them in a loop, and the factorization's 8/3.
        assert stored["flops"]["by_kind"] == {"elementwise": 40, "matmul": 32, "linalg": 3}
        for measure in (fresh["flops"], fresh["transcendentals"]):  # A later key.
            del measure["by_innermost_source"], measure["shares"]["by_innermost_source"]
        for key in ("parameters", "results", "unknowns", "flops", "transcendentals"):
            assert fresh[key] == stored[key], key
        assert fresh.keys() >= stored.keys() and fresh["memory"].keys() >= stored["memory"].keys()
        assert fresh["kernels"][0].keys() >= stored["kernels"][0].keys()

    def test_report_as_a_baseline(self, folder, tmp_path):
        (tmp_path / "other").write_text(
            "HloModule m\nENTRY e {\n x = f32[3,3] parameter(0)\n"
            " y = f32[3,3] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n}"
        )
        stored = files.read(folder / "report.json")
        difference = comparison.compare(stored, files.read(tmp_path / "other"))
        assert {
            "flops: 75 -> 54 (-28.0%)",
            "flops.linalg: 3 -> 0 (-100.0%)",
            "memory.parameter_bytes: 20 -> 36 (+80.0%)",
            "+ y: f32[3,3] = dot",
            "0 kernels are the same",
        } <= set(comparison.as_lines(difference))
        assert len(difference["kernels_removed"]) == len(stored["kernels"])
