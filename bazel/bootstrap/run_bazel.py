"""Replaces this process with the pinned Bazel."""

from __future__ import annotations

import os
import shlex
import sys
import time
from pathlib import Path

import conda_programs
import stand_ins
import user_cache

_ROOT = Path(__file__).resolve().parents[2]
_YEAR = 365 * 24 * 3600


def main(arguments: list[str]) -> None:
    try:
        command, environment = _command(arguments)
    except user_cache.BootstrapError as error:
        sys.exit(f"rules_jax: {error}")
    except KeyboardInterrupt:
        user_cache.say("interrupted; the next run finishes the installation")
        sys.exit(130)
    os.execve(command[0], command, environment)


def _command(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    version = os.environ.get("RULES_JAX_BAZEL") or (_ROOT / ".bazelversion").read_text().strip()
    prefix = conda_programs.prefix("bazel", [f"bazel=={version}"])
    conda_programs.prefix("python")

    # conda's bin/bazel is a wrapper that splits arguments at spaces.
    bazel = str(prefix / "bin" / "bazel-real")
    environment = {**os.environ, "JAVA_HOME": str(prefix / "lib" / "jvm")}
    if arguments == ["--version"]:
        return [bazel, *arguments], environment

    (install_base,) = (path.parent for path in prefix.glob("share/bazel/install/*/A-server.jar"))
    user_cache.ensure("bazel_dates", str(install_base), lambda _: _postdate(install_base))
    startup = [f"--install_base={install_base}"]
    if install_base.is_relative_to("/tmp"):
        # The sandbox has its own /tmp, which would hide the files of @bazel_tools.
        line = f"build {shlex.quote(f'--sandbox_add_mount_pair={install_base}')}\n"

        def write(directory: Path) -> None:
            (directory / "bazelrc").write_text(line)

        startup.append(f"--bazelrc={user_cache.ensure('mount', line, write) / 'bazelrc'}")
    if not os.environ.get("RULES_JAX_USE_REGISTRY"):
        modules = user_cache.ensure(
            "stand_ins",
            version + Path(stand_ins.__file__).read_text(),
            lambda directory: stand_ins.write(directory, install_base, version),
        )
        startup.append(f"--bazelrc={modules / 'bazelrc'}")
    return [bazel, *startup, *arguments], environment


def _postdate(install_base: Path) -> None:
    """Bazel takes any file of its installation that is not dated years ahead for corrupt."""
    future = time.time() + 10 * _YEAR
    for path in install_base.rglob("*"):
        if path.is_file():
            os.utime(path, (future, future))
