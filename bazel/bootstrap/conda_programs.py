"""Installs pinned programs from conda-forge, on a machine that has no conda.

As a script, `conda_programs.py NAME [SPEC...]` prints the prefix that holds the program NAME, and
`conda_programs.py --lock` rewrites the locks of Python, compilers and libraries from pins.json.
"""

from __future__ import annotations

import importlib.util
import json
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

import user_cache
from user_cache import BootstrapError

_HERE = Path(__file__).absolute().parent
_OLDEST_PYTHON = (3, 10)
_LOCKED = ("compiler", "gcc_aarch64", "libraries", "python")


def prefix(name: str, specs: list[str] | None = None) -> Path:
    """The directory that holds `specs`, which default to the entry `name` of pins.json."""
    pins = _platform_pins()
    locked = _lock_file(name).read_text().split() if name in _LOCKED else None
    arguments = [pins["conda_platform"], *(specs or locked or pins[name])]

    def install(directory: Path) -> None:
        installer = _installer()
        user_cache.say(f"installing {', '.join(specs or pins[name])} into {directory}")
        script = str(_HERE / "rattler_install.py")
        packages = str(user_cache.root() / "conda_packages")
        command = [sys.executable, "-I", script, str(installer), packages, str(directory)]
        _run([*command, *arguments], f"could not install {name} from conda-forge")

    return user_cache.ensure(name, json.dumps(arguments), install)


def write_lock(name: str) -> None:
    """Every build of every package, so that machines that install months apart share a cache."""
    installed = prefix(f"unlocked_{name}", _platform_pins()[name]) / "conda-meta"
    records = [json.loads(path.read_text()) for path in sorted(installed.glob("*.json"))]
    line = '{name}[version="=={version}",build={build},sha256={sha256}]\n'
    _lock_file(name).write_text("".join(line.format(**record) for record in records))


def _lock_file(name: str) -> Path:
    return _HERE.parent / "locks" / f"{name}.{_platform_pins()['conda_platform']}.lock"


def _platform_pins() -> dict[str, Any]:
    pins: dict[str, dict[str, Any]] = json.loads((_HERE / "pins.json").read_text())
    host = f"{platform.system()}-{platform.machine()}"
    if host not in pins:
        raise BootstrapError(
            f"builds run only on x86-64 Linux, and this machine is {host}, so build on such a "
            "machine or in such a container, and choose the target with --platforms"
        )
    return pins[host]


def _installer() -> Path:
    """A directory from which py-rattler, a conda installer, can be imported."""
    lock = _HERE.parent / "locks" / "bootstrap.lock"

    def install(directory: Path) -> None:
        user_cache.say("installing py-rattler, which fetches the pinned tools")
        flags = ["--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:", "--no-user"]
        _run(
            [*_pip(directory), "install", *flags, "--target", str(directory), "-r", str(lock)],
            "pip could not install py-rattler",
        )

    if sys.version_info < _OLDEST_PYTHON:
        raise BootstrapError(f"python3 is {platform.python_version()}; 3.10 or later is needed")
    return user_cache.ensure("installer", f"{lock.read_text()}{sys.version_info[:2]}", install)


def _pip(scratch: Path) -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    environment = scratch / "venv"
    _run(
        [sys.executable, "-m", "venv", str(environment)],
        "python3 has neither pip nor venv; install one (on Debian: apt install python3-pip)",
    )
    return [str(environment / "bin" / "python"), "-m", "pip"]


def _run(command: list[str], failure: str) -> None:
    if subprocess.run(command, stdout=sys.stderr, close_fds=False, check=False).returncode:
        raise BootstrapError(f"{failure}. Fix the cause above and run the command again.")


if __name__ == "__main__":
    try:
        if sys.argv[1] == "--lock":
            for program in _LOCKED:
                write_lock(program)
        else:
            print(prefix(sys.argv[1], sys.argv[2:]))
    except BootstrapError as error:
        sys.exit(f"rules_jax: {error}")
