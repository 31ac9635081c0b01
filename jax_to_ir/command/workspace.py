"""Makes the user's code importable."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from jax_to_ir.command import hermeticity


@dataclasses.dataclass(frozen=True)
class Workspace:
    # Paths in source locations and messages are shown relative to these.
    roots: list[str]

    def shorten(self, message: str) -> str:
        for root in self.roots:
            message = message.replace(root.rstrip("/") + "/", "") if root != "/" else message
        return message


def enter_current_directory(imports: Sequence[str]) -> Workspace:
    roots = [os.getcwd(), *map(os.path.abspath, imports)]
    sys.path[:0] = roots
    return Workspace([roots[0], *(root for root in roots if not root.startswith(roots[0]))])


def enter_staged(
    scratch: Path,
    sources: Mapping[str, str],
    imports: Sequence[str],
    packages: Sequence[str],
    readable: Sequence[str] = (),
) -> Workspace:
    """Lays out Bazel's inputs as runfiles are, and changes to the main repository's root there.

    Generated files then sit beside source files, and nothing undeclared is in reach.

    Args:
      scratch: An empty directory.
      sources: The file behind each short path. Those of other repositories start with `../`.
      imports: Import roots, as short paths.
      packages: site-packages directories, which come before the tool's own.
      readable: The absolute paths of other files and directories that the code may read.
    """
    tree = scratch.resolve() / "workspace"
    main = tree / "_main"
    main.mkdir(parents=True)
    for short_path, source in sources.items():
        target = Path(os.path.normpath(main / short_path))
        target.parent.mkdir(parents=True, exist_ok=True)
        # A copy, so that Path(__file__).resolve() stays in this tree.
        if target.suffix == ".py":
            shutil.copyfile(source, target)
        elif not target.exists():
            target.symlink_to(os.path.abspath(source))
    roots = [os.path.normpath(main / root) for root in imports]
    # The directory that holds this package may hold more.
    own = [path for path in sys.path if not os.path.isdir(os.path.join(path, "jax_to_ir"))]
    libraries = list(dict.fromkeys([*map(os.path.abspath, packages), *own]))
    sys.path[:] = [*roots, *libraries]
    declared = [os.path.abspath(path) for path in sources.values() if not path.endswith(".py")]
    hermeticity.enforce(str(tree), [*libraries, *declared, *readable])
    os.chdir(main)
    return Workspace([str(main), str(tree)])
