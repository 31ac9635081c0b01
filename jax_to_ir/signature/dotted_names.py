"""Finds the object that a name such as models.prog.fn, prog:fn or prog.model.apply stands for."""

import importlib
import pkgutil
import sys
import types
from pathlib import Path
from typing import Any

from jax_to_ir.errors import UserError, suggest


def import_object(name: str) -> Any:
    parts = name.strip().replace(":", ".").split(".")
    if len(parts) < 2 or not all(parts) or "/" in name:
        dotted = ".".join(filter(None, parts)).replace(".py.", ".").replace("/", ".")
        example = dotted if "/" in name else "models.prog.fn"
        raise UserError(f"{name!r} is not a module and a name in it, such as {example}")
    # In `package.step:step`, the module must win over a function that its package re-exports.
    module_parts = name.partition(":")[0].count(".") + 1 if ":" in name else len(parts) - 1

    found: Any = None
    for count, part in enumerate(parts, start=1):
        path = ".".join(parts[:count])
        may_be_module = count == 1 or (
            isinstance(found, types.ModuleType) and hasattr(found, "__path__")
        )
        if may_be_module and count <= module_parts and (module := _import(path)):
            found = module
        elif count > 1 and hasattr(found, part):
            found = getattr(found, part)
        else:
            raise _not_found(name, parts[:count], found)
    return found


def _import(path: str) -> types.ModuleType | None:
    try:
        return importlib.import_module(path)
    except ModuleNotFoundError as error:
        if error.name == path:
            return None
        raise


def _not_found(name: str, parts: list[str], parent: Any) -> UserError:
    *parents, part = parts
    search_path = getattr(parent, "__path__", []) if parents else sys.path
    known = [module.name for module in pkgutil.iter_modules(search_path)]
    if parents:
        known += [attribute for attribute in dir(parent) if not attribute.startswith("__")]
        problem = f"{'.'.join(parents)} has no {part!r}."
    else:
        known += [entry.name for root in sys.path for entry in _directories(root)]
        problem = f"there is no module {part!r}."
    advice = ""
    if search_path:
        advice = (
            " Modules are named from the workspace root (or the current directory, or `imports`), "
            "and under Bazel must be in `srcs` or `deps`."
        )
    return UserError(f"cannot find {name}: {problem}{suggest(part, known)}{advice}")


def _directories(root: str) -> list[Path]:
    """Those that could be packages without an __init__.py."""
    try:
        return [path for path in Path(root).iterdir() if path.name.isidentifier() and path.is_dir()]
    except OSError:
        return []
