"""For backend = "xla": takes the constants that several methods have out of their programs."""

import collections
import dataclasses
import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.signature import stamp


@dataclasses.dataclass(frozen=True)
class SharedPrograms:
    programs: Sequence[bytes]
    # For each program, which of the constants its last parameters are.
    constants_of: Sequence[Sequence[int]]
    constants: Sequence[bytes] = ()


@dataclasses.dataclass(frozen=True)
class _Constant:
    dtype: str
    shape: list[int]
    digest: bytes


def share_constants(
    programs: Sequence[Path], manifests: Sequence[dict[str, Any]], xla: XlaTool
) -> SharedPrograms:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        values: dict[bytes, bytes] = {}
        # Only HLO can be rewritten, and one program alone has nothing to share.
        listed = [
            _list(program, directory, xla, values)
            if len(programs) > 1 and manifest["format"] == "HLO"
            else []
            for program, manifest in zip(programs, manifests, strict=True)
        ]
        users = collections.Counter(d for each in listed for d in {c.digest for c in each})
        shared = {digest: i for i, digest in enumerate(d for d in values if users[d] > 1)}

        rewritten, constants_of = [], []
        for program, manifest, constants in zip(programs, manifests, listed, strict=True):
            chosen = {number: c for number, c in enumerate(constants) if c.digest in shared}
            if chosen:
                parameters = [
                    {"name": f"shared constant {number}", "dtype": c.dtype, "shape": c.shape}
                    for number, c in chosen.items()
                ]
                text = stamp.encode(manifest | {"inputs": manifest["inputs"] + parameters})
                xla.constants_to_parameters(program, list(chosen), text, directory / "program")
                stamp.seal(directory / "program")
            rewritten.append((directory / "program" if chosen else program).read_bytes())
            constants_of.append([shared[constant.digest] for constant in chosen.values()])
    return SharedPrograms(rewritten, constants_of, [values[digest] for digest in shared])


def _list(
    program: Path, directory: Path, xla: XlaTool, values: dict[bytes, bytes]
) -> list[_Constant]:
    """Adds their values to `values`, by digest."""
    xla.list_large_constants(program, directory)
    constants = []
    with (directory / "constants.bin").open("rb") as file:
        for line in (directory / "constants.txt").read_text().splitlines():
            dtype, size, *shape = line.split()
            value = file.read(int(size))
            digest = hashlib.sha256(value).digest()
            values.setdefault(digest, value)
            constants.append(_Constant(dtype, list(map(int, shape)), digest))
    return constants
