"""One writer for each format."""

import dataclasses
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Files:
    """Where a writer puts its outputs."""

    binary: Path
    text: Path
    manifest: Path
    # The large constants, if the program leaves them out.
    constants: Path

    @classmethod
    def inside(cls, directory: Path) -> "Files":
        return cls(*(directory / field.name for field in dataclasses.fields(cls)))
