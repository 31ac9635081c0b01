"""Prints the prefix of GCC and newlib for Cortex-M4, after unpacking Debian 12's packages there.

conda-forge has no such compiler. This needs no root, and installs nothing on the machine.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import user_cache
from user_cache import BootstrapError

_LOCK = Path(__file__).absolute().parent.parent / "locks" / "arm_none_eabi.lock"
_APT_HELPER = "/usr/lib/apt/apt-helper"
_MIRROR = "RULES_JAX_DEBIAN_MIRROR"

# The packages hold 2.4 GB, nearly all of it libraries for other cores.
_UNUSED = re.compile(
    r"^\./usr/share/|/(arm|thumb)/(?!v7e-m\+fp/hard/)|/(newlib|12\.2\.1)/lib[^/]*\.a$|lto-dump$"
)

_GCC = """\
#!/bin/sh
usr=${0%/*}/..
LD_LIBRARY_PATH=$usr/lib/x86_64-linux-gnu exec "$usr/bin/arm-none-eabi-gcc" "$@"
"""


def install(prefix: Path) -> None:
    if not (os.path.exists(_APT_HELPER) and shutil.which("dpkg-deb")):
        raise BootstrapError(
            "the pinned Cortex-M4 compiler is fetched with apt and dpkg, which this machine lacks; "
            "register a C++ toolchain of your own for that platform"
        )
    user_cache.say(f"fetching Debian's gcc-arm-none-eabi and newlib (414 MB) into {prefix}")
    mirrors = _mirrors()
    package = prefix / "package.deb"
    for line in _LOCK.read_text().splitlines():
        sha256, path = line.split()
        _download(mirrors, path, sha256, package)
        _unpack(package, prefix)
        package.unlink()

    # The packages' own scripts would link these to absolute paths.
    target = prefix / "usr/lib/arm-none-eabi"
    (target / "newlib").rename(target / "lib")
    (prefix / "usr/include/newlib").rename(target / "include")
    driver = prefix / "usr/bin/arm-none-eabi-driver"
    driver.write_text(_GCC)
    driver.chmod(0o755)


def _mirrors() -> list[str]:
    if os.environ.get(_MIRROR):
        return [os.environ[_MIRROR]]
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    sources = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.split()
    return [source for source in dict.fromkeys(sources) if source.rstrip("/").endswith("/debian")]


def _download(mirrors: list[str], path: str, sha256: str, destination: Path) -> None:
    for mirror in mirrors:
        address = f"{mirror.rstrip('/')}/{path}"
        command = [_APT_HELPER, "-qq", "download-file", address]
        done = subprocess.run(
            [*command, str(destination), f"SHA256:{sha256}"], stdout=sys.stderr, check=False
        )
        if done.returncode == 0:
            return
    cause = f"no mirror gave {path}" if mirrors else "apt has no Debian mirror among its sources"
    raise BootstrapError(f"{cause}; set {_MIRROR} to the address of a mirror of Debian 12")


def _unpack(package: Path, prefix: Path) -> None:
    command = ["dpkg-deb", "--fsys-tarfile", str(package)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as unpacker,
        tarfile.open(fileobj=unpacker.stdout, mode="r|", bufsize=1 << 16) as archive,
    ):
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        for member in archive:
            if not (member.isdir() or _UNUSED.search(member.name)):
                archive.extract(member, prefix)


if __name__ == "__main__":
    key = Path(__file__).read_text() + _LOCK.read_text()
    try:
        print(user_cache.ensure("arm_toolchain", key, install))
    except BootstrapError as error:
        sys.exit(f"rules_jax: {error}")
