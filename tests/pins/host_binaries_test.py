"""What the pinned compiler builds runs wherever the TensorFlow wheel does, and names no path."""

import re
import subprocess

import pytest

from tests.support.driver import ROOT, XLA_TOOL

LIBRARY = ROOT.parent / "rules_jax_runtime/librules_jax_xla.so"
TENSORFLOW = sorted(LIBRARY.parent.glob("libtensorflow_*"))

each_binary = pytest.mark.parametrize("binary", [LIBRARY, XLA_TOOL], ids=lambda path: path.name)


def readelf(flag, *files):
    return subprocess.check_output(["readelf", "--wide", flag, *files], text=True)


def number(version):
    return [int(part) for part in version.split(".")]


@each_binary
def test_it_needs_no_newer_system_than_tensorflow(binary):
    headers = subprocess.check_output(["objdump", "--private-headers", *TENSORFLOW], text=True)
    accepted = re.findall(r"(?m) (GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)$", headers)
    imports = re.findall(r"UND (\w+)@(\w+)_([\d.]+)", readelf("--dyn-syms", binary))
    assert imports
    too_new = [
        f"{symbol}@{library}_{version}"
        for symbol, library, version in imports
        if number(version) > max(number(other) for name, other in accepted if name == library)
    ]
    assert not too_new, "see cc_consumer/xla/older_libstdcxx.cc"


@each_binary
def test_it_holds_no_path_of_the_build(binary):
    assert not re.search("RPATH|RUNPATH", readelf("--dynamic", binary))
    paths = rb"(?:external/[\w~+]*rules_jax|bazel-out|execroot|/\.cache/)[\w/.~+-]*"
    assert re.findall(paths, binary.read_bytes()) == []


def test_the_library_allocates_with_the_programs_operator_new():
    assert re.search(r"UND _Znwm@GLIBCXX", readelf("--dyn-syms", LIBRARY))


def test_xla_tool_keeps_its_libstdcxx_from_tensorflow_and_from_users_handlers():
    exported = re.findall(r"FUNC +\w+ +\w+ +\d+ (\S+)", readelf("--dyn-syms", XLA_TOOL))
    assert exported == [] and "dlopen" in readelf("--dyn-syms", XLA_TOOL)
