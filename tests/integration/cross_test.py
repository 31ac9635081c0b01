"""Another module builds for the other platforms with the pinned toolchains."""

import re

import pytest

pytestmark = pytest.mark.extended

EMULATOR = "@rules_jax//bazel/emulator"
OPT_IN = """
    bazel_dep(name = "platforms", version = "1.0.0")
    register_toolchains("@rules_jax//bazel/toolchains:all")
"""
BUILD = """
    load("@rules_cc//cc:defs.bzl", "cc_binary")
    load("@rules_jax//:build_defs.bzl", "jax_cc_library", "jax_to_hlo")

    jax_to_hlo(
        name = "f",
        srcs = ["f.py"],
        fn = "cross.f.f",
        input_shapes = {"x": "f32[2,2]"},
    )

    jax_cc_library(name = "layer", program = ":f")

    cc_binary(
        name = "main",
        srcs = ["main.cc"],
        deps = [":layer"] + select({
            "@platforms//os:none": ["@rules_jax//bazel/emulator/mps2_an386"],
            "//conditions:default": [],
        }),
    )
"""
MAIN = r"""
    #include <cstdio>
    #include "cross/layer.h"
    alignas(64) char scratch[Layer::kScratchBytes + 1];
    int main() {
      Layer::Outputs y;
      if (!Layer(scratch).Run({{1, 2, 3, 4}}, y).ok()) return 1;
      std::printf("%g %g\n", y.out[0], y.out[1]);
    }
"""
FUNCTION = "import numpy as np\ndef f(x): return (x @ x).sum(0) * np.array([0.5, 3], 'f4')\n"


def flags(platform):
    """Debug information is where a compiler would record its directory."""
    return [f"--platforms=@rules_jax//bazel/platforms:{platform}", "-c", "opt", "--copt=-g"]


def machine_code(workspace):
    outputs = workspace.path / "bazel-bin"
    paths = [outputs / "cross/main", *outputs.rglob("*.o")]
    return {str(path.relative_to(outputs)): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def pair(new_workspace, remote_cache):
    """At different depths. Both have built for the host, and share only the tools of that."""
    workspaces = [
        new_workspace("quickstart", "archive", remote_cache, "--remote_download_all", depth=depth)
        for depth in (0, 3)
    ]
    for workspace in workspaces:
        workspace.write("MODULE.bazel", OPT_IN)
        for name, text in {"BUILD": BUILD, "main.cc": MAIN, "f.py": FUNCTION}.items():
            workspace.write(f"cross/{name}", text)
        workspace.bazel("build", "//:spring.h")
    yield workspaces
    for workspace in workspaces:
        workspace.bazel("shutdown")


def test_a_host_build_fetches_no_cross_toolchain(pair):
    pair[0].bazel("build", "--nobuild", "//...", "@rules_jax//bazel/toolchains:all", EMULATOR)
    pair[0].bazel("query", "//... + @rules_jax//bazel/...")
    fetched = " ".join(path.name for path in (pair[0].output_base / "external").iterdir())
    assert "rules_jax_python" in fetched
    assert not re.search("rules_jax_(cc_|node|qemu)", fetched)


def test_no_toolchain_is_registered_unasked(pair):
    pair[0].edit("MODULE.bazel", "register_toolchains", "# register_toolchains")
    errors = pair[0].bazel("build", *flags("wasm32"), "//cross:main", status=1).stderr
    pair[0].edit("MODULE.bazel", "# register_toolchains", "register_toolchains")
    assert "toolchain" in errors and "Compiling" not in errors


@pytest.mark.parametrize("platform", ["linux_aarch64", "wasm32", "cortex_m4"])
def test_two_directories_give_the_same_bytes(pair, platform):
    options = [*flags(platform), "--remote_cache=", "--disk_cache="]
    for workspace in pair:
        spawns = set(workspace.spawns(*options, "//cross:main"))
        assert spawns >= {(kind, "linux-sandbox") for kind in ("CppCompile", "JaxCcGenerate")}
    ours, theirs = map(machine_code, pair)
    assert {"cross/layer.kernels.o", "cross/_objs/main/main.o"} <= set(ours) == set(theirs)
    assert [name for name in ours if ours[name] != theirs[name]] == []
    ran = pair[1].bazel("run", *options, f"--run_under={EMULATOR}", "//cross:main")
    assert ran.stdout == "11 96\n"
