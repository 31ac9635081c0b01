"""Installs pinned programs from conda-forge, on a machine that has no conda.

As a script, `conda_programs.py NAME [SPEC...]` prints the prefix that holds the program NAME, and
`conda_programs.py --lock` rewrites every host's locks from pins.json.
"""

from __future__ import annotations

import importlib.util
import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import user_cache
from user_cache import BootstrapError

_HERE = Path(__file__).absolute().parent
_OLDEST_PYTHON = (3, 10)
_LOCKED = ("compiler", "gcc_aarch64", "libraries", "python")
_PINS: dict[str, dict[str, Any]] = json.loads((_HERE / "pins.json").read_text())
# Other hosts use only the headers among the libraries, so they all take this one's.
_HOST_OF_LIBRARIES = "Linux-x86_64"


def prefix(name: str, specs: list[str] | None = None) -> Path:
    """The directory that holds `specs`, which default to the entry `name` of pins.json."""
    pins = _PINS[_HOST_OF_LIBRARIES] if name == "libraries" else _host_pins()
    if not specs and name not in pins:
        raise BootstrapError(f"the pinned {name} runs only on x86-64 Linux, so build this there")
    locked = _lock_file(name, pins).read_text().split() if name in _LOCKED else None
    arguments = [pins["conda_platform"], *(specs or locked or pins[name])]
    has_uv = name == "python"

    def install(directory: Path) -> None:
        command = _rattler(str(directory))
        user_cache.say(f"installing {', '.join(specs or pins[name])} into {directory}")
        _run([*command, *arguments], f"could not install {name} from conda-forge")
        if has_uv:
            shutil.copy(_from_pypi("uv") / "bin/uv", directory / "bin")

    key = json.dumps(arguments) + (_wheel_lock("uv").read_text() if has_uv else "")
    return user_cache.ensure(name, key, install)


def write_lock(name: str, pins: dict[str, Any]) -> None:
    """Every build of every package, so that machines that install months apart share a cache."""
    command = [*_rattler(str(_lock_file(name, pins))), pins["conda_platform"], *pins[name]]
    _run(command, f"could not lock {name} for {pins['conda_platform']}")


def _rattler(destination: str) -> list[str]:
    script, packages = _HERE / "rattler_install.py", user_cache.root() / "conda_packages"
    installer = _from_pypi("bootstrap")
    return [sys.executable, "-I", str(script), str(installer), str(packages), destination]


def _lock_file(name: str, pins: dict[str, Any]) -> Path:
    return _HERE.parent / "locks" / f"{name}.{pins['conda_platform']}.lock"


def _wheel_lock(name: str) -> Path:
    return _HERE.parent / "locks" / f"{name}.lock"


def _host_pins() -> dict[str, Any]:
    host = f"{platform.system()}-{platform.machine()}"
    if host not in _PINS:
        raise BootstrapError(
            f"builds run on {', '.join(_PINS)}, and this machine is {host}, so build on such a "
            "machine or in such a container, and choose the target with --platforms"
        )
    return _PINS[host]


def _from_pypi(name: str) -> Path:
    """A directory with the one package of that lock."""
    lock = _wheel_lock(name)
    package = lock.read_text().partition("==")[0]

    def install(directory: Path) -> None:
        user_cache.say(f"installing {package}, which fetches the pinned tools")
        flags = ["--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:", "--no-user"]
        _run(
            [*_pip(directory), "install", *flags, "--target", str(directory), "-r", str(lock)],
            f"pip could not install {package}",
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
            for of_host in _PINS.values():
                for program in sorted(of_host.keys() & _LOCKED):
                    write_lock(program, of_host)
        else:
            print(prefix(sys.argv[1], sys.argv[2:]))
    except BootstrapError as error:
        sys.exit(f"rules_jax: {error}")
