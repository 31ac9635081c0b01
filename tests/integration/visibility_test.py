"""What another repository may load and depend on. Nothing here is fetched or compiled."""

import os
import re

import pytest

from tests.integration.outsider import run

PUBLIC_FILES = {"//:build_defs.bzl", "//bazel:extensions.bzl", "//bazel:repositories.bzl"}
PUBLIC_TOOLS = {"compare", "tool", "tool_with_tensorflow"}
# An export in the user's package selects on these.
PUBLIC_SETTINGS = {"for_native", "is_for_native"}
# The last has the conditions that the macros put into users' select() calls.
PUBLIC_PACKAGES = ["emulator/...", "platforms", "toolchains", "private/platforms"]


@pytest.fixture(scope="module", params=["--enable_bzlmod", "--noenable_bzlmod"])
def workspace(request, new_workspace):
    return new_workspace("quickstart", "archive", request.param)


def test_only_the_public_files_can_be_loaded(workspace, snapshot):
    paths = run("git", "ls-files", "*.bzl", ":!examples", cwd=snapshot.repository).stdout.split()
    labels = {"//{}:{}".format(*os.path.split(path)) for path in paths}
    # Bazel checks each file's visibility before it looks for the symbol.
    loads = [f'load("@rules_jax{label}", symbol{i} = "any")\n' for i, label in enumerate(labels)]
    workspace.write("loads/BUILD", "".join(loads))
    errors = workspace.bazel("query", "//loads:all", status=7).stderr
    refused = set(re.findall(r"(//\S+) is not visible for loading", errors))
    assert labels - refused == PUBLIC_FILES


def test_every_package_loads(workspace):
    labels = workspace.bazel("query", "@rules_jax//...").stdout.split()
    assert {"@rules_jax//tests/rules:rules_test", "@rules_jax//tools:lint"} <= set(labels)


def test_a_private_target_is_refused(workspace):
    workspace.write("uses/BUILD", 'alias(name = "uses", actual = "@rules_jax//jax_to_ir:sources")')
    errors = workspace.bazel("build", "--nobuild", "//uses", status=1).stderr
    assert "//jax_to_ir:sources' is not visible" in errors


def test_only_the_tools_that_users_name_are_public(workspace):
    packages = ["bazel/...:*", "jax_to_ir:*", "tools:*"]
    targets = " + ".join(f"@rules_jax//{package}" for package in packages)
    targets += "".join(f" - @rules_jax//bazel/{package}:*" for package in PUBLIC_PACKAGES)
    labels = workspace.bazel("query", f"visible(//:step, {targets})").stdout.split()
    tools = {f"@rules_jax//jax_to_ir:{name}" for name in PUBLIC_TOOLS}
    assert set(labels) == tools | {f"@rules_jax//bazel/private/rules:{s}" for s in PUBLIC_SETTINGS}
