"""The stamp that carries a manifest inside an artifact. docs/formats.md defines it."""

import json
import re
from typing import Any

NAME = "rules_jax_stamp"


def encode(manifest: dict[str, Any]) -> str:
    """Has only characters that every format, binary or text, stores as they are."""
    text = json.dumps(manifest, separators=(",", ":"))
    escaped = re.sub(r"[%`\\';\x7f]", lambda match: f"%{ord(match[0]):02X}", text)
    return "rules_jax.stamp:" + escaped.replace('"', "`") + ";"
