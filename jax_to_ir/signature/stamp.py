"""The stamp that carries a manifest inside an artifact. docs/formats.md defines it."""

import hashlib
import json
import mmap
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

NAME = "rules_jax_stamp"
_DIGEST_DIGITS = 64
_UNSEALED = ";rules_jax.digest:" + "0" * _DIGEST_DIGITS


def encode(manifest: dict[str, Any]) -> str:
    """Has only characters that every format, binary or text, stores as they are."""
    text = json.dumps(manifest, separators=(",", ":"))
    escaped = re.sub(r"[%`\\';\x7f]", lambda match: f"%{ord(match[0]):02X}", text)
    return "rules_jax.stamp:" + escaped.replace('"', "`") + _UNSEALED


def decode(artifact: bytes | mmap.mmap) -> dict[str, Any] | None:
    """The manifest in the artifact's stamp, if it has one."""
    found = re.search(rb"rules_jax\.stamp:(\{[^;]*);", artifact)
    return json.loads(unquote(found[1].replace(b"`", b'"'))) if found else None


def read(artifact: Path) -> dict[str, Any] | None:
    """The same for a file, without reading all of it into memory."""
    with artifact.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return decode(data)


def format_of(artifact: Path) -> str | None:
    """What its stamp says, if the file can be read and has one."""
    try:
        return (read(artifact) or {}).get("format")
    except (OSError, ValueError):
        return None


def is_intact(artifact: Path) -> bool:
    """Whether it has the digest that it was sealed with."""
    head, marker, rest = artifact.read_bytes().partition(_UNSEALED[:-_DIGEST_DIGITS].encode())
    digest = hashlib.sha256(b"".join([head, marker, b"0" * _DIGEST_DIGITS, rest[_DIGEST_DIGITS:]]))
    return digest.hexdigest().encode() == rest[:_DIGEST_DIGITS]


def unsealed(encoded: bytes) -> bytes:
    """A stamp, as it was before its file was sealed."""
    return encoded[:-_DIGEST_DIGITS] + b"0" * _DIGEST_DIGITS


def unseal(artifact: Path) -> None:
    """Clears the digest of a file that has one stamp."""
    marker = _UNSEALED[:-_DIGEST_DIGITS].encode()
    with artifact.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        start = content.find(marker)
        assert start >= 0, "the stamp was lost"
        content[start : start + len(_UNSEALED)] = _UNSEALED.encode()


def seal(artifact: Path) -> None:
    """Writes the file's digest into its stamp."""
    with artifact.open("r+b") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        with mmap.mmap(file.fileno(), 0) as content:
            start = content.find(_UNSEALED.encode())
            assert start >= 0, "the stamp was lost"
            end = start + len(_UNSEALED)
            content[end - _DIGEST_DIGITS : end] = digest.encode()
