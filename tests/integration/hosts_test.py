"""The other build hosts, as far as an x86-64 machine can stand in for them."""

import json

import pytest

from tests.integration.outsider import LOAD, SOURCE, conda_prefix, run

pytestmark = pytest.mark.extended

WHEEL_PLATFORMS = {"linux_aarch64": "aarch64-manylinux_2_28", "macos_arm64": "aarch64-apple-darwin"}
BUILD = """
load("@rules_jax//:build_defs.bzl", "jax_binary_folder", "jax_tune")
[
    jax_to_ir(
        name = format.lower(),
        srcs = ["f.py"],
        fn = "hosts.f.f",
        format = format,
        input_shapes = {"x": "f32[3]"},
        worker = format == "STABLEHLO",
    )
    for format in ["HLO", "STABLEHLO", "TF"]
]
jax_cc_library(name = "library", programs = {"F": ":hlo"}, threads = 2)
jax_cc_library(name = "with_xla", program = ":hlo", backend = "xla")
jax_parity_test(name = "library_test", target = ":library")
jax_parity_test(name = "program_test", target = ":hlo")
jax_report(name = "report", program = ":library")
jax_tune(name = "tune", target = ":library")
jax_binary_folder(name = "folder", binary = ":library_run")

# Analysis runs no compiler, so this machine's can stand in for the host's.
toolchain(
    name = "any_compiler",
    toolchain = "@local_config_cc//:cc-compiler-k8",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
"""
MODULE = """
    cc = use_extension("@bazel_tools//tools/cpp:cc_configure.bzl", "cc_configure_extension")
    use_repo(cc, "local_config_cc")
"""


@pytest.fixture(scope="module")
def workspace(new_workspace):
    workspace = new_workspace("stablehlo_only", "git")
    workspace.write("MODULE.bazel", MODULE)
    workspace.write("hosts/BUILD", LOAD + BUILD)
    workspace.write("hosts/f.py", "def f(x): return x * x + 2\n")
    yield workspace
    workspace.bazel("shutdown")


@pytest.fixture(scope="module", params=WHEEL_PLATFORMS)
def host(request):
    return request.param


def flags(host):
    return [
        f"--repo_env=RULES_JAX_PRETEND_HOST={host}",
        f"--host_platform=@rules_jax//bazel/platforms:{host}",
        "--extra_toolchains=//hosts:any_compiler",
    ]


@pytest.mark.parametrize(
    "lock", ["bootstrap", "jax", "jaxlib", "jaxlib_dependencies", "native", "tensorflow_arm", "uv"]
)
def test_a_lock_has_wheels_for_it(host, lock, tmp_path):
    command = [conda_prefix("python") / "bin/uv", "pip", "install", "--dry-run", "--python=python3"]
    command += ["--python-version=3.12", f"--python-platform={WHEEL_PLATFORMS[host]}"]
    command += ["--require-hashes", "--no-deps", "--only-binary=:all:", f"--target={tmp_path}"]
    assert "Would install" in run(*command, "-r", SOURCE / f"bazel/locks/{lock}.lock").stderr


def test_xlas_messages_are_found_in_its_jaxlib(host, tmp_path):
    command = [conda_prefix("python") / "bin/uv", "pip", "install", "--python=python3", "--no-deps"]
    command += ["--python-version=3.12", f"--python-platform={WHEEL_PLATFORMS[host]}"]
    run(*command, f"--target={tmp_path}/pinned_jaxlib", "-r", SOURCE / "bazel/locks/jaxlib.lock")
    run(*command[:-1], f"--target={tmp_path}", "-r", SOURCE / "bazel/locks/native.lock")
    script = (
        "from jax_to_ir.native.xla.messages import message\n"
        "print(*message('cpu.CompilationResultProto').DESCRIPTOR.fields_by_name)\n"
        "print(*message('CompileOptionsProto').DESCRIPTOR.fields_by_name)"
    )
    path = {"PYTHONPATH": f"{SOURCE}:{tmp_path}"}
    printed = run(conda_prefix("python") / "bin/python3", "-Bc", script, environment=path).stdout
    assert {"thunk_sequence", "executable_build_options"} <= set(printed.split())


def test_all_but_program_is_analysed_without_xla(workspace, host):
    names = ["tf", "library", "library_test", "report", "tune", "folder"]
    workspace.bazel("build", "--nobuild", *flags(host), *(f"//hosts:{name}" for name in names))
    fetched = [path.name for path in (workspace.output_base / "external").iterdir()]
    assert not [name for name in fetched if name.endswith(("_xla", "_compiler", "_qemu_aarch64"))]


def test_jaxlib_writes_the_programs(workspace, host):
    workspace.bazel("build", *flags(host), "//hosts:hlo", "//hosts:stablehlo")
    written = workspace.path / "bazel-bin/hosts"
    assert json.loads((written / "hlo.json").read_text())["xla"].startswith("jaxlib ")
    assert "multiply(" in (written / "hlo.txt").read_text()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("//hosts:with_xla", "works only on x86-64 Linux and builds only there"),
        ("@rules_jax//cc_consumer:hlo_runner", "works only on x86-64 Linux and builds only there"),
        ("//hosts:program_test", "only x86-64 Linux can run a program through XLA"),
    ],
)
def test_what_needs_program_says_so(workspace, host, target, message):
    assert message in workspace.bazel("build", "--nobuild", *flags(host), target, status=1).stderr


def test_no_action_goes_to_a_platform_that_cannot_run_it(workspace):
    offered = "--extra_execution_platforms=@rules_jax//bazel/platforms:linux_aarch64"
    query = "mnemonic('Jax.*|Genrule|Pinned.*', deps(//hosts:all))"
    printed = workspace.bazel(
        "aquery", offered, "--output=jsonproto", "--noinclude_artifacts", query
    )
    actions = json.loads(printed.stdout)["actions"]
    assert {"Genrule", "JaxExport", "JaxReport", "PinnedLink"} <= {a["mnemonic"] for a in actions}
    misplaced = {a["mnemonic"] for a in actions if "aarch64" in a["executionPlatform"]}
    assert misplaced <= {"JaxPack"}  # It only copies files, on this machine.
