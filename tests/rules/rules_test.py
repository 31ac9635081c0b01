"""The programs that this package's BUILD file describes."""

import json

from tests.support.driver import ROOT

HERE = ROOT / "tests/rules"


def test_transitive_and_generated_libraries(driver):
    assert driver.command(HERE / "libraries.pb", "x=[1,2]").out == "out: f32[2] = [13, 23]\n"


def test_data_and_imports(driver):
    reply = driver.command(HERE / "data.mlirbc", "x=[1,2]")
    assert reply.out == "out: f32[2] = [1110, 2220]\n"


def test_constants_arrive_unchanged(driver):
    text = "a \"b\" 'c' $(location :x) $$ $HOME `id` \\ \n;é"
    assert driver.command(HERE / "constants.pb", "x=[1,2]").out == (
        f"out.0: u8[{len(text.encode())}] = {list(text.encode())}\nout.1: f32[] = 5.5\n"
    )


def test_env_arrives_unchanged(driver):
    text = "a \"b\" 'c' $(location :x) $$ $HOME `id` \\ \n\r\t;é…😀 ".encode()
    assert driver.command(HERE / "env.pb", "x=1").out == (
        f"out: u8[{len(text)}] = {[byte + 1 for byte in text]}\n"
    )
    assert (HERE / "env_in_worker.pb").read_bytes() == (HERE / "env.pb").read_bytes()


def test_every_file_is_a_label(driver):
    assert driver.command(HERE / "libraries.txt", "x=[1,2]").out == "out: f32[2] = [13, 23]\n"
    manifest = json.loads((HERE / "libraries.json").read_text())
    assert manifest["outputs"] == [{"name": "out", "dtype": "f32", "shape": [2]}]


def test_source_locations_are_relative_to_the_workspace():
    text = (HERE / "libraries.txt").read_text()
    assert '"tests/rules/middle.py"' in text and '"/' not in text
