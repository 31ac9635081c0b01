"""Provides the jaxlib that compiles every library, whichever one the user has installed."""

import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from jax_to_ir import source_tree
from jax_to_ir.errors import UserError

_LOCK = source_tree.ROOT / "bazel/locks/jaxlib.lock"
# The name by which native/xla/messages.py finds it.
_PACKAGE = "pinned_jaxlib"


def make_importable(scratch: Path) -> None:
    (version,) = re.findall(r"^jaxlib==(\S+)", _LOCK.read_text(), re.MULTILINE)
    own = importlib.metadata.distribution("jaxlib")
    directory = Path(str(own.locate_file(""))) if own.version == version else _kept(version)
    (scratch / _PACKAGE).symlink_to(directory)
    sys.path.append(str(scratch))


def _kept(version: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jax_to_ir")
    directory = cache.absolute() / f"jaxlib-{version}-{sysconfig.get_config_var('SOABI')}"
    if directory.is_dir():
        return directory
    if sys.version_info < (3, 12):
        raise UserError(f"it compiles with jaxlib {version}, so install it with Python 3.12 or later")
    sys.stderr.write(
        f"jax_to_cc: it compiles with jaxlib {version}, and leaves yours as it is. Installing that "
        f"version once, in {directory}\n"
    )
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as staging:
            _install(installed := Path(staging, "installed"), version)
            installed.rename(directory)
    except OSError as error:
        if not directory.is_dir():  # Another process may have been first.
            raise UserError(
                f"cannot write {directory}: {error.strerror}. Set XDG_CACHE_HOME to another place"
            ) from None
    return directory


def _install(directory: Path, version: str) -> None:
    options = ["--require-hashes", "--no-deps", "--only-binary=:all:", f"--target={directory}"]
    command = [sys.executable, "-m", "pip", "install", *options, "-r", str(_LOCK)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.rpartition("ERROR: ")[2].strip().partition("\n")[0]
        raise UserError(f"pip cannot install jaxlib {version}: {cause}. It needs the network once")
