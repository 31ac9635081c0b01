"""A signal ends a tool with no process and no temporary file left."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax.numpy as jnp
import pytest

from tests.support.driver import HLO_RUNNER, LIBRARY_OUTPUTS, XLA_TOOL

PYTHON = [sys.executable, "-B", "-P", "-m"]
SPEC = ["--fn=m.f", "--input_shapes={'x': 'f32[]'}"]
# It has a file and a child of its own, and swallows every exception.
STUBBORN = """\
import os, subprocess, tempfile, time
tempfile.mkstemp()
subprocess.Popen(["sleep", "600"])
open(os.environ["STARTED"], "w").close()
while True:
    try: time.sleep(600)
    except BaseException: pass
"""
# Stands in for a C++ compiler that takes long.
BUSY = """\
#!/bin/sh
: > "$STARTED"
exec sleep 600
"""


def living_in_session(leader):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
            found += [int(path.parent.name)] if int(session) == leader and state != "Z" else []
    return found


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start(tmp_path):
    """Starts a command in a session of its own, and waits until it is busy."""
    started, processes = tmp_path / "started", []
    (tmp_path / "tmp").mkdir()
    (tmp_path / "m.py").write_text(STUBBORN)
    (tmp_path / "busy").write_text(BUSY)
    (tmp_path / "busy").chmod(0o755)

    def run(*command, request=None):
        process = subprocess.Popen(
            ["env", "--default-signal", *command],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path / "tmp"), "STARTED": str(started)},
            stdin=subprocess.PIPE,
            start_new_session=True,
            text=True,
        )
        processes.append(process)
        if request:
            print(json.dumps(request), file=process.stdin, flush=True)
        wait_until(lambda: started.exists() or process.poll() is not None)
        started.unlink()
        assert len(living_in_session(process.pid)) > 1
        return process

    yield run
    for process in processes:
        for survivor in living_in_session(process.pid):
            os.kill(survivor, signal.SIGKILL)


@pytest.fixture
def end(tmp_path):
    def send(process, number):
        assert list((tmp_path / "tmp").iterdir())
        process.send_signal(number)
        assert process.wait(100) == -number
        assert living_in_session(process.pid) == []
        assert sorted(path.name for path in tmp_path.rglob("*")) == ["busy", "m.py", "tmp"]

    return send


EXPORT = [*PYTHON, "jax_to_ir", f"--xla_tool={XLA_TOOL}"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_an_export(start, end, number):
    end(start(*EXPORT, *SPEC, "--ir_dest=out.pb"), number)


def test_a_worker(start, end):
    request = {"arguments": [*SPEC, "--ir_dest=out.pb"]}
    end(start(*EXPORT, "--persistent_worker", request=request), signal.SIGTERM)


def test_a_parity_test(start, end):
    end(start(*PYTHON, "jax_to_ir.parity", *SPEC), signal.SIGTERM)


@pytest.fixture(scope="module")
def built(driver):
    return driver.build(lambda x: jnp.full(100_000, x), {"x": "f32[]"})


@pytest.fixture
def compiling(driver, tmp_path):
    """The flags of a library whose profile is a pipe, from which nothing comes."""
    built = driver.export(jnp.sin, {"x": "f32[9]"})
    os.mkfifo(profile := driver.new_directory() / "profile")
    writing = ["sh", "-c", 'exec 3> "$1"; : > started; exec sleep 600', "sh", profile]
    with subprocess.Popen(writing, cwd=tmp_path) as writer:
        files = [f"--export={built.binary}", f"--constants={built.constants}"]
        yield [*files, f"--profile={profile}", "--target=x86-64-v3"]
        writer.kill()


def test_a_library_outlives_sighup_under_nohup(start, end, compiling):
    outputs = [f"--{name}=f.{name}" for name in LIBRARY_OUTPUTS]
    generate = [*PYTHON, "jax_to_ir.native", "--class_name=C"]
    process = start("env", "--ignore-signal=HUP", *generate, *compiling, *outputs)
    process.send_signal(signal.SIGHUP)
    end(process, signal.SIGTERM)


def test_a_report(start, end, compiling):
    end(start(*PYTHON, "jax_to_ir.report", "write", *compiling), signal.SIGTERM)


def test_tuning(start, end, compiling):
    command = ["env", "CXX=./busy", *PYTHON, "jax_to_ir.tune", *compiling]
    end(start(*command, "--output=profile.json"), signal.SIGINT)


def test_xla_ends_when_its_client_is_gone(tmp_path):
    """Even SIGKILL closes the client's pipes. Here XLA is busy with a program that never comes."""
    os.mkfifo(tmp_path / "program")
    with subprocess.Popen([XLA_TOOL], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as xla:
        request = {"do": "check", "program": str(tmp_path / "program")}
        os.write(xla.stdin.fileno(), json.dumps(request).encode() + b"\n")
        with open(tmp_path / "program", "wb"):
            xla.stdout.close()
            assert xla.wait(100) == 1


def test_the_runner_while_it_writes_a_result(built, tmp_path):
    """Its partial file is a pipe, which holds it in the middle of the write."""
    script = 'mkfifo out.npy.partial$$ && exec "$@"'
    command = ["sh", "-c", script, "sh", HLO_RUNNER, built.binary, "x=1", "--output_dir=."]
    with subprocess.Popen(command, cwd=tmp_path) as runner:
        partial = tmp_path / f"out.npy.partial{runner.pid}"
        wait_until(partial.exists)
        with partial.open("rb") as reader:
            assert reader.read(6) == b"\x93NUMPY"
            runner.terminate()
            assert runner.wait(100) == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
