"""Libraries linked without Bazel."""

import ctypes
import subprocess

import numpy as np
import pytest

from bazel.private.cc import unpack_archives
from tests.support.driver import CXX_FLAGS, ROOT

FOLDER = ROOT / "tests/native/linking/imported.static"
CALL = """
#include <stdio.h>
#include "%s"
void %s(void) {
  static _Alignas(64) float x = 4000, y;
  static _Alignas(64) char scratch[%s_SCRATCH_BYTES + 1];
  const char* error = %s_run((const void*[]){&x}, (void*[]){&y}, scratch);
  error ? puts(error) : printf("%%g\\n", y);
}
"""


def caller(header, function, c_name):
    return CALL % (header, function, c_name, c_name)


def run(directory, *command):
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


def output_of(directory, *link_arguments):
    linked = run(directory, "gcc", *link_arguments, "-lstdc++")
    assert linked.returncode == 0, linked.stderr
    return run(directory, "./a.out").stdout


def test_prebuilt_dependencies_are_in_the_archive_or_listed(tmp_path):
    flags = FOLDER / "link_flags.txt"
    assert {"-l:libshared.so", "-lrt"} <= set(flags.read_text().split())
    (tmp_path / "main.c").write_text(
        caller("imported.h", "Call", "Imported") + "int main() { Call(); }"
    )
    paths = [f"-I{FOLDER}/include", f"-L{FOLDER}/lib", f"-Wl,-rpath,{FOLDER}/lib"]
    assert output_of(tmp_path, "main.c", *paths, "-limported", f"@{flags}") == "4123\n"


def test_members_of_a_prebuilt_archive_may_share_a_name(tmp_path):
    names = ["a/x.o", "b/x.o", "a/a name of more than sixteen bytes.o"]
    for index, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"odd" * (index + 1))
    assert run(tmp_path, "ar", "qcs", "lib.a", *names).returncode == 0
    (objects := tmp_path / "objects").mkdir()
    unpack_archives.unpack(objects, [tmp_path / "lib.a"])
    assert [path.read_text() for path in sorted(objects.iterdir())] == ["odd", "odd" * 2, "odd" * 3]

    (tmp_path / "cut.a").write_bytes((tmp_path / "lib.a").read_bytes()[:-4])
    assert run(tmp_path, "ar", "qcT", "thin.a", *names).returncode == 0
    for name, message in (("cut.a", "cut short"), ("thin.a", "not a plain archive")):
        with pytest.raises(SystemExit, match=message):
            unpack_archives.unpack(objects, [tmp_path / name])


def test_a_prebuilt_archive_may_be_in_the_bsd_format():
    def member(name, content):
        header = f"{f'#1/{len(name)}':<48}{len(name + content):<10}`\n"
        return header.encode() + name + content

    archive = b"!<arch>\n" + member(b"__.SYMDEF SORTED", b"index!") + member(b"x.o\0", b"code")
    assert list(unpack_archives.members(archive)) == [(b"x.o", b"code")]


@pytest.fixture(scope="module")
def namesakes(driver):
    """Two classes with the C name a_b_c, each as an archive and as a shared library."""
    directory = driver.new_directory()
    for name, class_name, factor in (("twice", "a::b_c", 2), ("thrice", "a_b::c", 3)):
        built = driver.export(lambda x, factor=factor: factor * x, {"x": "f32[]"})
        generated = driver.generate(built, class_name, is_program=True)
        parts = ["f.o", "kernels.o", "data.o"]
        runtime = [f"-L{FOLDER}/lib", "-limported"]
        for command in (
            ["g++", *CXX_FLAGS, "-fPIC", "-c", "f.cc"],
            ["ar", "qcs", directory / f"{name}.a", *parts],
            ["g++", "-shared", "-o", directory / f"{name}.so", *parts, *runtime],
        ):
            subprocess.run(command, cwd=generated, check=True)
        (directory / f"{name}.c").write_text(caller(generated / "f.h", name, "a_b_c"))
    (directory / "main.c").write_text("void twice(), thrice(); int main() { twice(); thrice(); }")
    return directory


SOURCES = ["main.c", "twice.c", "thrice.c"]


def test_namesakes_in_two_shared_libraries_both_work(namesakes):
    assert output_of(namesakes, *SOURCES, "./twice.so", "./thrice.so") == "8000\n12000\n"


def test_namesakes_in_two_archives_do_not_link(namesakes):
    result = run(namesakes, "gcc", *SOURCES, "twice.a", "thrice.a")
    assert result.returncode == 1
    assert "a_b_c_is_the_C_name_of_two_libraries_so_change_a_class_name" in result.stderr


def test_namesakes_in_one_file_do_not_compile(namesakes):
    result = run(namesakes, "gcc", "-fsyntax-only", "-include", "twice.c", "thrice.c")
    assert "have the C name a_b_c; change the class_name of one" in result.stderr


def test_the_c_name_needs_no_header(namesakes):
    memory = np.zeros(64, np.float32)
    x, y, scratch = memory[-memory.ctypes.data % 64 // 4 :][:48].reshape(3, 16)
    x[0] = 1.5
    function = ctypes.CDLL(namesakes / "thrice.so").a_b_c_run
    function.restype = ctypes.c_char_p
    inputs, outputs = ((ctypes.c_void_p * 1)(array.ctypes.data) for array in (x, y))
    assert function(inputs, outputs, ctypes.c_void_p(scratch.ctypes.data)) is None
    assert y[0] == 4.5
