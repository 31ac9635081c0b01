"""Each toolchain's programs run under its emulator, and see the host's files."""

import re
import shutil

import pytest

from tests.support import marks
from tests.toolchains.programs import HERE, emulate, readelf

POINTER_BYTES = {"linux_aarch64": 8, "wasm32": 4, "cortex_m4": 4}
SMALL_TARGETS = [marks.extended("wasm32"), marks.extended("cortex_m4")]


@pytest.mark.parametrize("platform", ["linux_aarch64", *SMALL_TARGETS])
@pytest.mark.parametrize("path", ["{}/numbers", "../numbers", "tmp/link"])
def test_files_streams_and_status_reach_the_host(platform, path, tmp_path):
    (tmp_path / "numbers").write_text("4 2.25 2")
    (tmp_path / "work/tmp").mkdir(parents=True)
    (tmp_path / "work/tmp/link").symlink_to(tmp_path / "numbers")
    output = "a b,c\\d$e"
    done = emulate(platform, "probe", path.format(tmp_path), output, 3, cwd=tmp_path / "work")
    assert done.stderr == f"pointers have {POINTER_BYTES[platform]} bytes\n"
    assert (done.stdout, done.returncode) == ("3 numbers, registered 7\n", 3)
    assert (tmp_path / "work" / output).read_text() == "2\n1.5\n1.41421354\n"


@pytest.mark.parametrize("platform", ["linux_aarch64", *SMALL_TARGETS])
def test_a_binary_for_another_platform_is_refused(platform):
    done = emulate(platform, shutil.which("true"))
    assert done.returncode == 126
    assert shutil.which("true") in done.stderr


@pytest.mark.parametrize("platform", ["linux_aarch64", *SMALL_TARGETS])
def test_a_class_with_loaded_weights_gets_its_results(platform):
    done = emulate(platform, "firmware")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("platform", SMALL_TARGETS)
def test_a_stack_overflow_is_reported(platform):
    assert emulate(platform, "deep_stack", 950).returncode == 0
    done = emulate(platform, "deep_stack", 5000)
    assert done.returncode > 128
    assert re.search("stack overflow|out of bounds", done.stderr)


@pytest.mark.extended
def test_a_missing_qemu_is_named(tmp_path):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    done = emulate("cortex_m4", "probe", env={"PATH": str(tmp_path)})
    assert done.returncode == 127
    assert "apt install qemu-system-arm" in done.stderr


def test_aarch64_has_shared_libraries_threads_and_exceptions():
    done = emulate("linux_aarch64", "uses_shared_library", HERE / "linux_aarch64/libprobe.so")
    assert (done.stdout, done.returncode) == ("41 -1\n", 0)


@pytest.mark.parametrize("program", ["mlp_run", "libprobe.so", "uses_shared_library"])
def test_aarch64_binaries_need_only_glibc_2_28(program):
    text = readelf("linux_aarch64", program, "--file-header", "--dynamic", "--version-info")
    assert "AArch64" in text
    assert not re.search("RPATH|RUNPATH", text)
    needed = set(re.findall(r"Shared library: \[(\S+?)\.so", text))
    assert {"libc"} <= needed <= {"ld-linux-aarch64", "libc", "libdl", "libm", "libpthread"}
    versions = re.findall(r"Name: (\S+)  Flags", text)
    assert max(int(version.removeprefix("GLIBC_2.")) for version in versions) <= 28
