"""One writer for each format."""

import dataclasses
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Files:
    """Where a writer puts its outputs."""

    binary: Path
    text: Path
    manifest: Path

    @classmethod
    def inside(cls, directory: Path) -> "Files":
        return cls(directory / "binary", directory / "text", directory / "manifest")
