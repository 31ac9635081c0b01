"""What a downstream module gets when it builds for another platform."""

import pytest

from tests.integration.outsider import LOAD

pytestmark = pytest.mark.extended

BUILD = """
load("@rules_jax//:build_defs.bzl", "jax_tune")
platform(name = "riscv", constraint_values = ["@platforms//cpu:riscv64", "@platforms//os:linux"])
jax_cc_library(name = "plain", program = "//:step", class_name = "Plain")
jax_cc_library(name = "old_cpu", program = "//:step", cpu = "x86-64-v2")
jax_cc_library(name = "threaded", program = "//:step", threads = 2)
jax_cc_library(name = "with_xla", program = "//:step", backend = "xla")
jax_cc_library(
    name = "chosen",
    program = "//:step",
    cpu = select({"@platforms//cpu:x86_64": "x86-64-v2", "//conditions:default": None}),
    threads = select({"@platforms//os:linux": 2, "//conditions:default": 1}),
)
jax_parity_test(name = "chosen_test", target = ":chosen")
jax_parity_test(name = "program_test", target = "//:step")
jax_report(name = "report", program = "//:step")
jax_tune(name = "tune", target = ":plain")
"""


@pytest.fixture(scope="module")
def workspace(new_workspace, first, remote_cache):
    first.bazel("build", "//:step")  # So that the XLA library is in the cache.
    workspace = new_workspace("quickstart", "git", remote_cache, "--remote_download_all")
    workspace.write(
        "MODULE.bazel",
        """
        bazel_dep(name = "platforms", version = "1.0.0")
        register_toolchains("@rules_jax//bazel/toolchains:all")
        """,
    )
    workspace.write("cross/BUILD", LOAD + BUILD)
    workspace.edit(
        "BUILD", 'srcs = ["spring.py"],', 'srcs = ["spring.py"], visibility = ["//cross:__pkg__"],'
    )
    return workspace


def flag(platform):
    return f"--platforms=@rules_jax//bazel/platforms:{platform}"


@pytest.mark.parametrize("platform", ["linux_x86_64", "linux_aarch64", "wasm32"])
def test_cpu_and_threads_take_select(workspace, platform):
    workspace.bazel("test", flag(platform), "//cross:chosen_test", "//cross:report")


@pytest.mark.parametrize(
    ("platform", "target", "message"),
    [
        ("linux_aarch64", "old_cpu", '`cpu` must be "armv8-a" on linux_aarch64, not "x86-64-v2"'),
        ("linux_aarch64", "with_xla", "load XLA at run time, which works only on x86-64 Linux"),
        ("linux_aarch64", "program_test", "only x86-64 Linux can run a program through XLA"),
        ("linux_aarch64", "tune", "run it without --platforms"),
        ("wasm32", "threaded", "wasm32 has no threads"),
        ("cortex_m4", "chosen_test", "a parity test runs only on"),
        ("cortex_m4", "plain_run", "has_files_and_a_command_line"),
    ],
)
def test_what_a_platform_lacks_fails_at_analysis(workspace, platform, target, message):
    result = workspace.bazel("build", "--nobuild", flag(platform), f"//cross:{target}", status=1)
    assert message in result.stderr


def test_an_unknown_platform_is_refused(workspace):
    result = workspace.bazel("build", "--platforms=//cross:riscv", "//cross:report", status=1)
    assert "rules_jax cannot compile for the platform" in result.stderr
