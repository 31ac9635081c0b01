"""What a user's machine and flags can do to the XLA library and xla_tool. Nothing is compiled."""

import json

import pytest

from tests.integration.outsider import SOURCE, run

USERS_OF_XLA = "//:main + //:spring_test + @rules_jax//cc_consumer:xla_tool"


def pinned_actions(workspace, targets, *flags):
    """The key and the command of each action of the pinned compiler."""
    query = f"mnemonic('Pinned.*', deps({targets}))"
    graph = workspace.bazel("aquery", "--output=jsonproto", "--noinclude_artifacts", query, *flags)
    return sorted((a["actionKey"], a["arguments"]) for a in json.loads(graph.stdout)["actions"])


def test_one_build_compiles_each_file_once(first):
    commands = [command for _, command in pinned_actions(first, USERS_OF_XLA)]
    for source in ("xla/unit.cc", "tools/xla_tool.cc"):
        assert sum(any(word.endswith(source) for word in command) for command in commands) == 1


def test_no_flag_of_the_users_reaches_it(first):
    expected = pinned_actions(first, "//:step")
    assert expected
    flags = [
        "--action_env=CPATH=/elsewhere",
        "--compilation_mode=dbg",
        "--copt=-ffast-math",
        "--host_action_env=CPATH=/elsewhere",
        "--host_cxxopt=-stdlib=libc++",
        "--host_linkopt=-static",
        "--platforms=@rules_jax//bazel/platforms:linux_aarch64",
        "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
    ]
    assert pinned_actions(first, "//:step", *flags) == expected


@pytest.mark.parametrize(
    "command",
    [
        [SOURCE / "bazelw", "--version"],
        # Each repository rule that installs a program runs this.
        ["python3", "-B", SOURCE / "bazel/bootstrap/conda_programs.py", "compiler"],
    ],
    ids=["bazelw", "repository"],
)
def test_another_build_host_gets_one_sentence(command):
    (line,) = run("setarch", "i686", *command, status=1).stderr.splitlines()
    assert "Darwin-arm64, and this machine is Linux-i686" in line
