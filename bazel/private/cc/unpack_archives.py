"""`unpack_archives DIRECTORY ARCHIVE...` writes each object of the archives into DIRECTORY."""

import sys
from collections.abc import Iterator
from pathlib import Path

_MAGIC = b"!<arch>\n"
_HEADER_BYTES = 60
_GNU_LONG_NAMES = b"//"
_BSD_LONG_NAME = b"#1/"


def members(archive: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each member of a GNU or BSD archive, without its symbol table."""
    if not archive.startswith(_MAGIC):
        raise ValueError("it is not a plain archive; a thin or a universal one must be converted")
    position, long_names = len(_MAGIC), b""
    while position < len(archive):
        header = archive[position : position + _HEADER_BYTES]
        position += _HEADER_BYTES
        name, digits = header[:16].rstrip(), header[48:58].rstrip()
        if header[58:] != b"`\n" or not digits.isdigit() or position + int(digits) > len(archive):
            raise ValueError("it is cut short or damaged; build or copy it again")
        content = archive[position : position + int(digits)]
        position += len(content) + len(content) % 2
        if name == _GNU_LONG_NAMES:
            long_names = content
            continue
        if name.startswith(_BSD_LONG_NAME):
            length = int(name.removeprefix(_BSD_LONG_NAME))
            name, content = content[:length].rstrip(b"\0"), content[length:]
        elif name.startswith(b"/") and name[1:].isdigit():
            name = long_names[int(name[1:]) :].partition(b"\n")[0]
        if name not in (b"/", b"/SYM64/") and not name.startswith(b"__.SYMDEF"):
            yield name.removesuffix(b"/"), content


def unpack(directory: Path, archives: list[Path]) -> None:
    count = 0
    for archive in archives:
        try:
            for name, content in members(archive.read_bytes()):
                # Members may share a name. Bazel lists a directory in order, which this one keeps.
                stem = "".join(chr(c) if bytes([c]).isalnum() else "_" for c in name[:100])
                (directory / f"{count:06}_{stem.removesuffix('_o')}.o").write_bytes(content)
                count += 1
        except ValueError as error:
            sys.exit(f"rules_jax: cannot add {archive} to a static library: {error}.")


if __name__ == "__main__":
    unpack(Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
