"""bazelw, with a cache of its own."""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

SOURCE = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
VERSION = (SOURCE / ".bazelversion").read_text().strip()

# These install Bazel anew.
pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("bazelw") / "cache"


def start(cache, *arguments, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.Popen(
        [SOURCE / "bazelw", *arguments],
        cwd=cwd,
        env=environment | {"RULES_JAX_CACHE": str(cache), **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def test_killed_while_installing_then_started_twice(cache):
    killed = start(cache, "--version")
    while killed.poll() is None and not list(cache.glob("bazel-*/lib")):
        time.sleep(0.01)
    os.killpg(killed.pid, signal.SIGKILL)
    assert "installing bazel" in killed.communicate()[0]
    assert not list(cache.glob("bazel-*/.complete"))

    outputs = [p.communicate()[0] for p in [start(cache, "--version"), start(cache, "--version")]]
    assert all(f"bazel {VERSION}" in output for output in outputs), outputs
    assert "".join(outputs).count("installing bazel==") == 1
    assert "installing" not in start(cache, "--version").communicate()[0]


def test_a_cache_that_cannot_be_written():
    assert "set RULES_JAX_CACHE" in start(Path("/dev/null/cache"), "--version").communicate()[0]


def test_the_sandbox_sees_a_cache_under_tmp(cache):
    with tempfile.TemporaryDirectory() as name:  # Bazel mounts the directory of its output base.
        workspace = Path(name, "workspace")
        workspace.mkdir()
        (workspace / "MODULE.bazel").touch()
        (workspace / "WORKSPACE.bzlmod").touch()
        (workspace / "BUILD").write_text(
            'genrule(name = "copy", outs = ["out"], cmd = "cp $< $@",'
            ' srcs = ["@bazel_tools//tools/genrule:genrule-setup.sh"])'
        )
        build = start(cache, "--batch", f"--output_base={name}/out", "build", "copy", cwd=workspace)
        assert "Build completed successfully" in build.communicate()[0]


def test_with_a_registry(cache, tmp_path):
    """The registry is a local one that serves a single module."""
    workspace, module = tmp_path / "workspace", tmp_path / "registry/modules/extra/1.0"
    for directory in (workspace, module):
        directory.mkdir(parents=True)
    (module / "MODULE.bazel").write_text('module(name = "extra", version = "1.0")')
    (module / "source.json").write_text(json.dumps({"type": "local_path", "path": str(module)}))
    (module / "BUILD").write_text('filegroup(name = "a b")')
    (workspace / "MODULE.bazel").write_text('bazel_dep(name = "extra", version = "1.0")')
    (workspace / "WORKSPACE.bzlmod").touch()
    startup = ["--batch", f"--output_base={tmp_path / 'output'}"]

    offline = start(cache, *startup, "query", "@extra//:all", cwd=workspace).communicate()[0]
    assert "extra@1.0" in offline and "not found in registries" in offline, offline

    # Bazel's own dependencies still come from the stand-ins, so nothing leaves this machine.
    (stand_ins,) = cache.glob("stand_ins-*/bazelrc")
    lines = [line for line in stand_ins.read_text().splitlines() if "--registry" not in line]
    lines.append(f"common --registry={(tmp_path / 'registry').as_uri()}")
    (workspace / ".bazelrc").write_text("\n".join(lines))
    query = start(
        cache, *startup, "query", '"@extra//:a b"', cwd=workspace, RULES_JAX_USE_REGISTRY="1"
    )
    assert "@extra//:a b\n" in query.communicate()[0] and query.returncode == 0
