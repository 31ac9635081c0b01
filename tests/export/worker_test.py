"""The persistent worker, spoken to as Bazel does, and the guard on undeclared inputs."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from jax_to_ir.export import versions
from tests.support.driver import ROOT, XLA_TOOL
from tests.support.progress import without_progress

COMMAND = [sys.executable, "-B", "-P", "-m", "jax_to_ir", f"--xla_tool={XLA_TOOL}"]
PLAIN = "import jax\ndef f(x): return x + jax.random.normal(jax.random.key(0), (2,)) * 0.1\n"


@pytest.fixture(scope="module")
def worker():
    process = subprocess.Popen(
        [*COMMAND, "--persistent_worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    yield process
    process.communicate()
    assert process.returncode == 0


@pytest.fixture
def export(worker, tmp_path):
    """Returns the three outputs, or the message."""

    def run(source, *flags, fresh=False, others=None):
        files = {"m.py": source, **(others or {})}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        outputs = {flag: tmp_path / flag for flag in ("ir_dest", "ir_human_dest", "manifest_dest")}
        arguments = ["--fn=m.f", "--input_shapes={'x': 'f32[2]'}", "--imports=.", *flags]
        arguments += [f"--sources={ {name: str(tmp_path / name) for name in files} }"]
        arguments += [f"--{flag}={path}" for flag, path in outputs.items()]
        if fresh:
            result = subprocess.run(
                [*COMMAND, *arguments], capture_output=True, text=True, check=False
            )
            reply = {"exitCode": result.returncode, "output": result.stderr}
        else:
            print(json.dumps({"arguments": arguments}), file=worker.stdin, flush=True)
            reply = json.loads(worker.stdout.readline())
        return (
            without_progress(reply["output"])
            if reply["exitCode"]
            else [path.read_bytes() for path in outputs.values()]
        )

    return run


def test_one_target_never_reaches_the_next(export):
    meddling = """import jax, os, helper
jax.config.update("jax_threefry_partitionable", False)
jax.random.normal = None
os.environ["JAX_ENABLE_X64"] = "1"
print("not a reply")
def f(x): return x
"""
    assert isinstance(export(meddling, "--x64", others={"helper.py": ""}), list)
    for format in ("HLO", "STABLEHLO"):
        flag = f"--ir_format={format}"
        outputs = export(PLAIN, flag)
        assert isinstance(outputs, list) and outputs == export(PLAIN, flag, fresh=True)
    assert "No module named 'helper'" in export(meddling)


def test_an_edit_is_never_stale(export):
    first, second = (export(PLAIN.replace("0.1", factor)) for factor in ("0.2", "0.3"))
    assert first[0] != second[0] and b"constant(0.3)" in second[1]


def test_it_outlives_failures(export):
    assert "signal 9" in export("import os\nos.kill(os.getpid(), 9)")
    assert "nonsense" in export(PLAIN, "--nonsense")
    assert isinstance(export(PLAIN), list)


def test_a_module_of_the_users_that_shadows_one_of_jaxs(export):
    source, shadow = "import gzip\ndef f(x): return x * gzip.MINE", {"gzip.py": "MINE = 3"}
    outputs = export(source, others=shadow)
    assert b"constant(3)" in outputs[1] and outputs == export(source, others=shadow, fresh=True)


@pytest.mark.parametrize("fresh", [False, True])
def test_undeclared_inputs(export, tmp_path, fresh):
    (tmp_path / "table.txt").write_text("2")
    reading = "import numpy as np\ndef f(x): return x * np.loadtxt({!r})"
    for path in ("table.txt", str(tmp_path / "table.txt")):
        assert "Add the file to `data`" in export(reading.format(path), fresh=fresh)
    assert isinstance(
        export(reading.format("table.txt"), others={"table.txt": "2"}, fresh=fresh), list
    )
    assert "`srcs`, or its library or packages to `deps`" in export(
        "def f(x):\n  import tests", fresh=fresh
    )


@pytest.mark.parametrize(
    ("statement", "has_hint"),
    [
        ("import sqlite3; sqlite3.connect('file:robot.db?mode=ro', uri=True)", True),
        ("import ctypes; ctypes.CDLL('./librobot.so')", True),
        # As MuJoCo and other C++ libraries word it.
        ("raise ValueError(\"ParseXML: Error opening file 'robot.xml'\")", True),
        ("raise ValueError('The file robot.urdf does not exist')", True),
        ('raise RuntimeError("Can\'t read ONNX file: robot.onnx")', True),
        ("try: open('robot.xml')\nexcept OSError: raise KeyError('robot')", True),
        ("raise ValueError('could not find a joint named knee')", False),
    ],
)
def test_native_code_that_cannot_open_a_file(export, statement, has_hint):
    message = export(statement)
    assert "Traceback" in message and ("Add the file to `data`" in message) == has_hint


def test_a_child_that_outlives_the_export_does_not_hold_the_reply(export):
    """It ends when the worker does."""
    source = """import os, subprocess
subprocess.Popen(["tail", "-f", "/dev/null", f"--pid={os.getppid()}"])
def f(x): return x * 5
"""
    assert b"constant(5)" in export(source)[1]


def test_sources_of_another_repository(export, tmp_path):
    others = {"../other/helper.py": "FACTOR = 6"}
    source = "import helper\ndef f(x): return x * helper.FACTOR"
    (tmp_path.parent / "other").mkdir()
    assert b"constant(6)" in export(source, "--imports=../other", others=others)[1]


def test_no_network(export):
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket\nsocket.socket().connect({server.getsockname()})"
        assert "a build has no network" in export(source)


def test_a_file_that_the_code_writes_itself(export):
    source = """import tempfile
with tempfile.TemporaryDirectory() as d:
    open(d + "/n", "w").write("4")
    N = int(open(d + "/n").read())
def f(x): return x * N
"""
    assert b"constant(4)" in export(source)[1]


def test_what_xla_refuses_is_left_to_read(export, tmp_path):
    source = (ROOT / "tests/support/refused_by_xla.py").read_text()
    message = export(source, f"--refused_dest={tmp_path}/refused")
    assert (
        f"is in {tmp_path}/refused" in message
        and "@mhlo.nonsense" in (tmp_path / "refused").read_text()
    )
    assert "@mhlo.nonsense" in Path(export(source).split()[-1]).read_text()
    export(PLAIN, f"--refused_dest={tmp_path}/refused")
    assert (tmp_path / "refused").read_text() == ""


@pytest.mark.parametrize(
    ("version", "message"), [("0.9.0", "is too old"), ("0.99.0", "is newer than")]
)
def test_a_jax_outside_the_range(export, version, message):
    """The stand-in has nothing but a version, as if all that we rely on had moved."""
    output = export(PLAIN, others={"jax.py": f"__version__ = {version!r}"})
    assert f"jax {version} {message}" in output and versions.RANGE in output


READS_ENV = """import os
FACTOR = float(os.environ.get("FACTOR", 7))
def f(x): return x * FACTOR + float(os.environ.get("SHIFT", 9))
"""


def test_env_is_seen_on_import_and_while_tracing_and_by_no_later_request(export):
    flags = ["--env={'FACTOR': '2', 'SHIFT': '4'}", "--env=FACTOR=3"]
    outputs = export(READS_ENV, *flags)
    assert b"constant(3)" in outputs[1] and b"constant(4)" in outputs[1]
    assert outputs == export(READS_ENV, *flags, fresh=True)
    text = export(READS_ENV)[1]
    assert b"constant(7)" in text and b"constant(9)" in text


def test_a_variable_that_jax_reads_as_it_is_imported(export):
    source = "import jax.numpy as jnp\ndef f(x): return jnp.arange(2) * 3"
    assert b'"s64"' in export(source, "--env=JAX_ENABLE_X64=1")[2]
    assert b'"s32"' in export(source)[2]


def test_an_env_that_is_refused(export):
    message = export(PLAIN, "--env=XLA_FLAGS=--xla_cpu_enable_fast_math=true")
    assert message.startswith("jax_to_ir: `env` cannot set XLA_FLAGS") and message.count("\n") == 1
