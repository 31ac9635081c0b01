"""Builds the quickstart with clang and libc++, under the flags that are hardest on our C++."""

import pytest

from tests.integration.outsider import RUNFILES

(CLANG,) = RUNFILES.parent.glob("*clang/clang")
FLAGS = [
    f"--repo_env=CC={CLANG.resolve()}",
    "--repo_env=BAZEL_CXXOPTS=-stdlib=libc++",
    "--repo_env=BAZEL_LINKLIBS=-lc++:-lm",
    # Leaves what g++ built in this workspace alone.
    "--platform_suffix=clang",
    *(f"--cxxopt={flag}" for flag in ("-std=c++23", "-fno-exceptions", "-fno-rtti")),
    *(f"--copt={flag}" for flag in ("-Wall", "-Wextra", "-Werror", "-ffast-math")),
    "--linkopt=-ffast-math",
]


def uses_only_libcxx(path):
    content = path.read_bytes()
    return b"libc++.so" in content and b"libstdc++.so" not in content


def test_the_quickstart(first):
    assert first.bazel("run", *FLAGS, "//:main").stdout == "[2.25, 3.5]\n"
    assert uses_only_libcxx(first.path / "bazel-bin/main")
    assert first.bazel("run", *FLAGS, "//:linked").stdout == "2.25 3.5\n"


def test_an_export_loads_a_custom_call_that_uses_libcxx(first):
    first.bazel("build", *FLAGS, "@rules_jax//models/custom_call:normalize_hlo")
    libraries = first.path.glob("bazel-out/*-exec*/bin/external/*/models/custom_call/*.so")
    assert any(map(uses_only_libcxx, libraries))


@pytest.mark.extended
def test_parity(first):
    """Each of these compiles a runner too."""
    custom_call = "@rules_jax//models/custom_call:normalize_hlo_test"
    first.bazel("test", *FLAGS, "//:spring_test", "//:step_test", custom_call)
