"""Follows the tutorial and then the README, as they are written, in an empty repository.

A fenced block whose first line is a comment that names a file is written to that file, or appended
to it if the comment ends in ", continued". In a `console` block, each line that starts with `$` is
run, and the lines after it must match its standard output, where `...` matches any text.
"""

import copy
import doctest
import re
import shlex

import pytest

from tests.integration.outsider import SOURCE, run

FENCED_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) (\S+)(, continued)?\n")
COMMAND_AND_OUTPUT = re.compile(r"\$ (.*)\n((?:(?!\$ ).*\n)*)")

# The only blocks that are not run. The `reader` fixture does what the first does, and the commands
# of the second are for a clone of this repository, where `.ci/run` tests them.
NOT_RUN = (
    'mkdir springs && cd springs\nalias bazel="$PWD/../rules_jax/bazelw"\n',
    "./bazelw run //cc_consumer:example",
)

# The settings that docs/setup.md asks of some machines. The shared build was made with them too.
MACHINE_FLAGS = [
    f"--{kind}_env={name}"
    for kind in ("action", "test")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
]


def move_contents(source, destination):
    destination.mkdir(exist_ok=True)
    for entry in list(source.iterdir()):
        entry.rename(destination / entry.name)


@pytest.fixture
def reader(first, snapshot, tmp_path):
    """The shared workspace, emptied for a while, beside a copy of rules_jax.

    Another directory would need another Bazel server, which would hash every wheel again.
    """
    (first.path.parent / "rules_jax").symlink_to(snapshot.repository)
    workspace = copy.copy(first)
    # Bazel reports a cached test in other words than a reader's first run.
    workspace.flags = [*first.flags, *MACHINE_FLAGS, "--nocache_test_results"]
    move_contents(first.path, tmp_path / "original")
    yield workspace
    move_contents(first.path, tmp_path / "followed")
    move_contents(tmp_path / "original", first.path)


def check_command(workspace, command, shown):
    program, *arguments = shlex.split(command)
    if program == "bazel":
        printed = workspace.bazel(*arguments).stdout
    else:
        printed = run("bash", "-c", command, cwd=workspace.path).stdout
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = doctest.OutputChecker().check_output(shown, printed, options)
    assert matches, f"`{command}` printed\n{printed}\nbut the page shows\n{shown}"


def follow(page, workspace):
    """Returns the commands that it ran."""
    commands = []
    for language, block in FENCED_BLOCK.findall((SOURCE / page).read_text()):
        if language == "console":
            assert block.startswith("$ "), f"{page} shows output without a command:\n{block}"
            for command, shown in COMMAND_AND_OUTPUT.findall(block):
                check_command(workspace, command, shown)
                commands.append(command)
        elif named := FILE_NAME.match(block):
            name, continued = named.groups()
            exists = (workspace.path / name).exists()
            assert exists == bool(continued), f"{page} must start {name} once, then continue it"
            workspace.write(name, block)
        else:
            assert block.startswith(NOT_RUN), f"{page} has a block that is not tested:\n{block}"
    return commands


def test_the_tutorial_and_the_readme_work_as_written(reader):
    assert "bazel run //sim:main" in follow("docs/tutorial.md", reader)
    assert "bazel build //models:fn_hlo" in follow("README.md", reader)
