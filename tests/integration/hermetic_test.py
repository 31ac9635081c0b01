"""Two users, who share nothing but a remote cache, get the same bytes."""

import collections
import os

import pytest

from tests.integration import every_rule
from tests.integration.every_rule import GENERATING
from tests.integration.outsider import LOAD
from tests.support import marks

NOT_FROM_THE_CACHE = "--modify_execution_info=(Genrule|Jax.*)=+no-cache"


@pytest.fixture(scope="module")
def expected(first):
    every_rule.add_to(first)
    first.bazel("build", "//every")
    return every_rule.outputs(first)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for folder in (home, home / "lib/python3.12/site-packages"):
        folder.mkdir(parents=True, exist_ok=True)
        for module in ("sitecustomize", "usercustomize", "jax"):
            (folder / f"{module}.py").write_text("raise SystemExit('imported from outside')")
    return {
        "JAX_DEFAULT_MATMUL_PRECISION": "bfloat16",
        "JAX_ENABLE_X64": "1",
        "JAX_SURPRISE": "yes",
        "JAX_THREEFRY_PARTITIONABLE": "0",
        "LANG": "tr_TR.ISO-8859-9",
        "LC_ALL": "POSIX",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3",
        "PYTHONHASHSEED": "12345",
        "PYTHONPATH": str(home),
        "PYTHONUSERBASE": str(home),
        "TF_XLA_FLAGS": "--no_such_flag",
        "TZ": "EAST-13",
        "XLA_FLAGS": "--xla_cpu_max_isa=SSE4_2 --xla_cpu_enable_fast_math=true",
    }


@pytest.fixture(scope="module")
def second(expected, new_workspace, remote_cache, tmp_path_factory):
    """Deeper, from the archive, and with its own installation of Python and of every wheel."""
    own_cache = f"--repo_env=RULES_JAX_CACHE={tmp_path_factory.mktemp('cache')}"
    workspace = new_workspace(
        "quickstart",
        "archive",
        remote_cache,
        "--remote_download_all",
        own_cache,
        "--disk_cache=",
        depth=3,
    )
    every_rule.add_to(workspace)
    yield workspace
    workspace.bazel("shutdown")


def generating(spawns):
    return collections.Counter(mnemonic for mnemonic, _ in spawns if mnemonic in GENERATING)


def differing(outputs, others):
    return sorted(name for name in outputs | others if outputs.get(name) != others.get(name))


def test_a_worker_writes_the_genrules_bytes(expected):
    in_worker = [name for name in expected if "_in_worker" in name]
    assert len(in_worker) == 12
    assert [
        name for name in in_worker if expected[name] != expected[name.replace("_in_worker", "")]
    ] == []


def test_no_path_of_the_host_but_the_users_lines(first, expected):
    assert b'"every/model.py"' in expected["hlo.txt"] and expected["library.kernels.o"]
    for path in (first.path.parent.name + "/", "execroot", "/tmp/", "runfiles"):
        assert [name for name, content in expected.items() if path.encode() in content] == []


@pytest.mark.extended
def test_a_second_clone_takes_everything_from_the_cache(expected, second):
    spawns = second.spawns("//every")
    assert generating(spawns) == GENERATING
    assert {runner for _, runner in spawns} == {"remote cache hit"}
    assert differing(every_rule.outputs(second), expected) == []


@pytest.mark.parametrize("user", ["first", marks.extended("second")])
def test_the_same_bytes_on_one_core_in_a_hostile_environment(expected, hostile, request, user):
    workspace = request.getfixturevalue(user)
    workspace.bazel("shutdown")
    flags = [f"--action_env={name}={value}" for name, value in hostile.items()]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    spawns = workspace.spawns("//every", NOT_FROM_THE_CACHE, *flags, under=one_core)
    assert generating(spawns) == GENERATING
    assert {runner for mnemonic, runner in spawns if mnemonic in GENERATING} == {
        "linux-sandbox",
        "worker",
    }
    assert differing(every_rule.outputs(workspace), expected) == []
    workspace.bazel("shutdown")


def test_what_an_edit_rebuilds(expected, first):
    # Under --remote_download_all, Bazel fetches each cached compilation again in every build.
    targets = ["--remote_download_toplevel", "//every:hlo_in_worker", "//every:library.h"]
    first.bazel("build", *targets)
    assert first.spawns(*targets) == []
    first.edit("every/model.py", "A comment.", "Another comment, longer.")
    # Only the program that is named gets its text, and not the library's.
    assert generating(first.spawns(*targets)) == {"Genrule": 1, "JaxExport": 2}
    first.edit("every/model.py", "0.25", "0.5")
    first.bazel("build", *targets)
    assert {"hlo.native.binary", "hlo_in_worker.pb", "hlo_in_worker.txt"} <= set(
        differing(every_rule.outputs(first), expected)
    )


@pytest.mark.extended
def test_after_one_fetch_it_builds_with_no_network(expected, first):
    first.bazel("shutdown")
    first.edit("every/model.py", "(2,)", "(3,)")
    options = {"under": ["unshare", "--map-current-user", "--net"], "startup": ["--batch"]}
    assert generating(first.spawns("//every", "--remote_cache=", **options)) == GENERATING


@pytest.mark.extended
def test_an_action_has_no_network(first):
    """It has a namespace of its own, whatever Python's guard lets by."""
    own = os.readlink("/proc/self/ns/net")
    source = f"import os\nassert os.readlink('/proc/self/ns/net') != {own!r}\ndef f(x): return x\n"
    first.write("network/f.py", source)
    rule = (
        'jax_to_hlo(name = "f", srcs = ["f.py"], fn = "network.f.f", input_shapes = {"x": "f32[]"})'
    )
    first.write("network/BUILD", LOAD + rule)
    assert ("Genrule", "linux-sandbox") in first.spawns("//network:f")
