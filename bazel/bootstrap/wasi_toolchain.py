"""Prints the prefix of a clang for WASI, after installing it from the pinned ziglang wheel.

`zig cc` builds its C and C++ libraries on first use, into a cache that no sandbox shares. So they
are built once here, into an ordinary sysroot, and builds call the clang inside zig directly.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import conda_programs
import user_cache
from user_cache import BootstrapError

_HERE = Path(__file__).absolute().parent
_LOCK = _HERE.parent / "locks" / "zig.lock"
_WORKING_DIRECTORY = _HERE / "wasi_working_directory.c"
_TRIPLE = "wasm32-wasip1"

# As zig configures libc++, except that it leaves out <fstream> and <filesystem>.
_LIBCXX_CONFIGURATION = (
    "ABI_NAMESPACE=__1",
    "ABI_VERSION=1",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "DISABLE_VISIBILITY_ANNOTATIONS",
    "HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE",
    "HAS_FILESYSTEM",
    "HAS_LOCALIZATION",
    "HAS_MONOTONIC_CLOCK",
    "HAS_MUSL_LIBC",
    "HAS_RANDOM_DEVICE",
    "HAS_TERMINAL",
    "HAS_THREADS=0",
    "HAS_UNICODE",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "HAS_WIDE_CHARACTERS",
    "PSTL_BACKEND_SERIAL",
)
# Source: its own flags.
_FILE_SOURCES = {
    "ios.instantiations": [],
    "filesystem/directory_entry": [],
    "filesystem/directory_iterator": [],
    "filesystem/filesystem_clock": [],
    "filesystem/filesystem_error": [],
    # It takes musl to have copy_file_range, which WASI lacks.
    "filesystem/operations": ["-D_LIBCPP_HAS_MUSL_LIBC=0"],
    "filesystem/path": [],
}

# The paths are relative to the script's, so that none of this machine reaches an output.
_CLANG = f"""\
#!/bin/sh
prefix=${{0%/bin/*}}
exec "$prefix/bin/zig" clang --target={_TRIPLE} --sysroot="$prefix/sysroot" \\
  -resource-dir="$prefix/clang" {" ".join(f"-D_LIBCPP_{m}" for m in _LIBCXX_CONFIGURATION)} "$@"
"""


def install(prefix: Path) -> None:
    user_cache.say(f"installing zig and building its WASI libraries into {prefix}")
    scratch = prefix / "scratch"
    zig = _install_wheel(scratch)
    built = _build_libraries(zig, scratch)
    _copy_programs(zig, prefix / "bin")
    _copy_headers(zig / "lib", prefix)

    libraries = prefix / "sysroot/lib" / _TRIPLE
    builtins = prefix / "clang/lib/wasm32-unknown-wasip1"
    libraries.mkdir(parents=True)
    builtins.mkdir(parents=True)
    shutil.copy(built["crt1-command.o"], libraries)
    reactor = zig / "lib/libc/wasi/libc-bottom-half/crt/crt1-reactor.c"
    shutil.copy(_compile(prefix, reactor, []), libraries)
    shutil.copy(built["libc++abi.a"], libraries)
    shutil.copy(built["libcompiler_rt.a"], builtins / "libclang_rt.builtins.a")

    sources = zig / "lib/libcxx/src"
    cxx_flags = ["-std=c++23", "-fno-exceptions", "-D_LIBCPP_BUILDING_LIBRARY", f"-I{sources}"]
    files = [
        _compile(prefix, sources / f"{name}.cpp", [*cxx_flags, *flags])
        for name, flags in _FILE_SOURCES.items()
    ]
    archives = {
        "libc++.a": [*files, built["libc++.a"]],
        "libc.a": [built["libc.a"], built["libzigc.a"], _compile(prefix, _WORKING_DIRECTORY, [])],
        # libc.a holds all that these hold elsewhere.
        "libm.a": [],
        "libpthread.a": [],
        "libdl.a": [],
    }
    for name, members in archives.items():
        _run([prefix / "bin/ar", "qcsLD", libraries / name, *members], scratch)
    shutil.rmtree(scratch)


def _install_wheel(scratch: Path) -> Path:
    scratch.mkdir()
    programs = conda_programs.prefix("python") / "bin"
    flags = ["--quiet", "--require-hashes", "--no-deps", "--link-mode=copy", f"--target={scratch}"]
    python = f"--python={programs / 'python3'}"
    _run([programs / "uv", "pip", "install", python, *flags, "-r", _LOCK], Path.cwd())
    return scratch / "ziglang"


def _build_libraries(zig: Path, scratch: Path) -> dict[str, Path]:
    (scratch / "empty.cc").write_text("int main() {}\n")
    flags = ["-target", "wasm32-wasi", "-mcpu=generic+simd128+nontrapping_fptoint", "-O2", "-s"]
    _run([zig / "zig", "c++", *flags, "-fno-exceptions", "empty.cc"], scratch)
    return {path.name: path for path in scratch.glob("cache/o/*/*")}


def _copy_programs(zig: Path, programs: Path) -> None:
    programs.mkdir()
    shutil.copy(zig / "zig", programs)
    scripts = {tool: f'#!/bin/sh\nexec "${{0%/*}}/zig" {tool} "$@"\n' for tool in ("ar", "wasm-ld")}
    for name, script in {**scripts, "clang": _CLANG}.items():
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)


def _copy_headers(source: Path, prefix: Path) -> None:
    for directory, destination in (
        ("include", "clang/include"),
        ("libc/include/generic-musl", "sysroot/include"),
        ("libc/include/wasm-wasi-musl", "sysroot/include"),
        ("libcxx/include", "sysroot/include/c++/v1"),
        ("libcxxabi/include", "sysroot/include/c++/v1"),
    ):
        shutil.copytree(source / directory, prefix / destination, dirs_exist_ok=True)


def _compile(prefix: Path, source: Path, flags: list[str]) -> Path:
    output = prefix / "scratch" / f"{source.stem}.o"
    common = ["-O2", "-DNDEBUG", "-w", f"-ffile-prefix-map={prefix}=.", "-c", f"-o{output}"]
    _run([prefix / "bin/clang", *common, *flags, source], output.parent)
    return output


def _run(command: list[str | Path], directory: Path) -> None:
    cache = str(directory / "cache")
    environment = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
    done = subprocess.run(
        command, cwd=directory, env=environment, stdout=sys.stderr, close_fds=False, check=False
    )
    if done.returncode:
        raise BootstrapError(
            "could not install the WebAssembly toolchain. "
            "Fix the cause above and run the command again."
        )


if __name__ == "__main__":
    key = "".join(path.read_text() for path in (Path(__file__), _LOCK, _WORKING_DIRECTORY))
    try:
        print(user_cache.ensure("wasi_toolchain", key, install))
    except BootstrapError as error:
        sys.exit(f"rules_jax: {error}")
