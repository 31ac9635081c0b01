"""Reads Orbax checkpoints with the user's own Orbax: types at once, values only when asked."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.export.spec import repeated
from jax_to_ir.export.weights.stored import Checkpoint, StoredArray
from jax_to_ir.signature import dtypes, pytrees
from jax_to_ir.signature.shapes import ArraySpec

# Orbax writes the first beside each pytree, and the second once for each save.
_PYTREE_FILE = "_METADATA"
_STEP_FILE = "_CHECKPOINT_METADATA"
_MARKERS = (_PYTREE_FILE, _STEP_FILE, "manifest.ocdbt")
_UNFINISHED = ".orbax-checkpoint-tmp"
# A CheckpointManager can give its steps any prefix.
_STEP = re.compile(r"(?:(?P<prefix>.+)_)?(?P<number>[0-9]+)")
# Steps with these are recognized even without their own file, which old ones lack.
_USUAL_PREFIXES = (None, "checkpoint", "ckpt", "step")


def is_checkpoint(paths: Sequence[str]) -> bool:
    """`paths` is a directory, or the files in one."""
    return any(file.name in _MARKERS for file in _files(paths))


def locate(paths: Sequence[str]) -> list[Path]:
    """The directory of each pytree in the checkpoint, or in the latest of its steps."""
    files = [file for file in _files(paths) if file.name in _MARKERS]
    shown = os.path.commonpath([file.parent for file in files]) or "."
    if not (finished := [file for file in files if _UNFINISHED not in str(file)]):
        raise UserError(f"{shown}: Orbax has not finished saving it. Call wait_until_finished()")
    root = Path(os.path.commonpath([file.parent for file in finished]))
    if not any(file.parent == root for file in finished):
        inside = [file.relative_to(root).parts for file in finished]
        if latest := _latest_step(inside):
            return locate([str(root / latest)])
        names = sorted({parts[0] for parts in inside})
        # A glob of the items of a step may lack the step's own file, but items never have one.
        if any(file.name == _STEP_FILE for file in finished):
            raise UserError(f"{shown} holds several checkpoints: {', '.join(names)}. Give only one")
    if not (items := sorted({file.parent for file in finished if file.name == _PYTREE_FILE})):
        raise UserError(
            f"{shown}: this Orbax checkpoint has no {_PYTREE_FILE} file. Give all of its files, "
            'as glob(["DIRECTORY/**"]) does. If it is very old, restore it and save it again'
        )
    return items


def read(paths: Sequence[str]) -> Checkpoint:
    """A step with several pytrees is a dict of them."""
    items = locate(paths)
    root = os.path.commonpath(items)
    if len(items) == 1:
        tree = _read_item(items[0], ())
    else:
        names = [str(item.relative_to(root)) for item in items]
        tree = {name: _read_item(item, (name,)) for name, item in zip(names, items, strict=True)}
    arrays = jax.tree.leaves(tree)
    if twice := repeated([array.key for array in arrays]):
        raise UserError(f"{root}: two arrays would both be named {twice[0]}; rename one's key")
    return Checkpoint(arrays, tree)


def _latest_step(files: Sequence[tuple[str, ...]]) -> str | None:
    """If the directory with these files is a manager's."""

    def as_step(name: str, parent: tuple[str, ...]) -> re.Match[str] | None:
        step = _STEP.fullmatch(name)
        has_step_file = (*parent, name, _STEP_FILE) in files
        return step if step and (has_step_file or step["prefix"] in _USUAL_PREFIXES) else None

    steps = set()
    for name, *inside in files:
        if step := as_step(name, ()):
            steps.add((step["prefix"], int(step["number"]), name))
        # With `todelete_subdir`, the manager moves old steps into a directory beside the others.
        elif not as_step(inside[0], (name,)):
            return None
    prefixes = {prefix for prefix, _, _ in steps}
    is_one_series = len(prefixes) == 1 or prefixes <= set(_USUAL_PREFIXES)
    return max(steps, key=lambda step: step[1])[2] if steps and is_one_series else None


def _files(paths: Sequence[str]) -> Iterator[Path]:
    for path in map(Path, paths):
        if path.is_dir():
            # As deep as a manager's STEP/ITEM/_METADATA.
            for pattern in ("*", "*/*", "*/*/*"):
                yield from path.glob(pattern)
        elif os.path.exists(path):
            yield path


def _read_item(directory: Path, prefix: tuple[str, ...]) -> Any:
    """The pytree that Orbax restores without a target, with a StoredArray for each array."""
    try:
        import orbax.checkpoint as ocp
        from etils import epath
    except ImportError as error:
        raise UserError(
            f"{directory} is an Orbax checkpoint, but Orbax cannot be imported ({error}). Add "
            "packages that include orbax-checkpoint to `deps`, or outside Bazel, install it"
        ) from None

    path = epath.Path(os.path.abspath(directory))
    with _reporting(directory):
        handler = ocp.PyTreeCheckpointHandler()
        metadata = handler.metadata(path)
    tree = getattr(metadata, "tree", metadata)

    def how_to_restore(leaf: Any) -> Any:
        # As NumPy's, an array needs none of the devices that it was sharded over.
        return ocp.RestoreArgs(restore_type=np.ndarray if _is_array(leaf) else None)

    @functools.cache
    def values() -> dict[tuple[str, ...], Any]:
        with _reporting(directory):
            arguments = ocp.args.PyTreeRestore(restore_args=jax.tree.map(how_to_restore, tree))
            return dict(pytrees.leaves_with_paths(handler.restore(path, args=arguments), "")[0])

    def describe(keys: tuple[str, ...], leaf: Any) -> Any:
        if not _is_array(leaf):
            return leaf
        key = ".".join([*prefix, *keys[1:]])
        spec = _spec_of(leaf, f"{directory}: {key}")
        load: Callable[[], np.ndarray] = lambda: np.asarray(values()[keys])  # noqa: E731
        return StoredArray(key, spec, load, isinstance(leaf, ocp.metadata.ScalarMetadata))

    leaves, structure = pytrees.leaves_with_paths(tree, "")
    return _only_arrays(structure.unflatten(describe(keys, leaf) for keys, leaf in leaves))


def _is_array(metadata: Any) -> bool:
    return getattr(metadata, "dtype", None) is not None


def _spec_of(metadata: Any, name: str) -> ArraySpec:
    if (dtype := dtypes.name_of(np.dtype(metadata.dtype))) is None:
        raise UserError(f"{name} has the type {metadata.dtype}, which XLA cannot pass")
    return ArraySpec(dtype, tuple(metadata.shape or ()))


def _only_arrays(node: Any) -> Any:
    """Leaves strings out of dicts, so that code that needs one fails. In a list they are None."""

    def is_kept(child: Any) -> bool:
        return child is None or isinstance(child, StoredArray | dict | list | tuple)

    if isinstance(node, dict):
        return {key: _only_arrays(child) for key, child in node.items() if is_kept(child)}
    if type(node) in (list, tuple):
        return type(node)(_only_arrays(child) if is_kept(child) else None for child in node)
    return node


@contextlib.contextmanager
def _reporting(directory: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Orbax and TensorStore raise many kinds.
        # TensorStore appends its whole specification, and its own source lines.
        cause = re.split(r" \[\w+( \w+)?=", " ".join(str(error).split()))[0][:500]
        raise UserError(
            f"{directory}: Orbax cannot read it: {cause or type(error).__name__}. Check that all "
            "of its files are there, and that this Orbax is no older than the one that saved it"
        ) from None
