"""The statements that make a call's Status of the checkify errors among its outputs."""

from collections.abc import Mapping
from typing import Any

from jax_to_ir.native.emit.names import quote
from jax_to_ir.native.emit.syntax import block, braces, indented


def statements(manifest: Mapping[str, Any], addresses: Mapping[int, str]) -> list[str]:
    """They return the message of a failed check. `addresses` has a char* for each output that
    belongs to an error, by its index. An error whose outputs it lacks is left to the caller."""
    lines = []
    for error in manifest.get("checks", ()):
        slots = [[slot["failed"], slot["code"], *slot["values"]] for slot in error["slots"]]
        if slots[0][0] in addresses:
            counts = f"slots, {len(slots)}, kMessages, sizeof kMessages / sizeof *kMessages"
            lines += block(
                *_messages(error["messages"]),
                *_slots(slots, manifest["outputs"], addresses),
                f"if (const char* failure = FailedCheck({counts})) return failure;",
            )
    return lines


def _slots(
    slots: list[list[int]], outputs: list[dict[str, Any]], addresses: Mapping[int, str]
) -> list[str]:
    sizes: list[int] = []
    arrays: list[str] = []
    spans = []
    for indices in slots:
        spans.append(braces(f"arrays + {len(arrays)}", len(indices)))
        for index in indices:
            dtype, shape = outputs[index]["dtype"], outputs[index]["shape"]
            shape_at = f"kSizes + {len(sizes)}" if shape else None
            arrays.append(braces(addresses[index], quote(dtype), len(shape), shape_at))
            sizes += shape
    return [
        *([f"static constexpr int64_t kSizes[] = {braces(*sizes)};"] if sizes else []),
        *_table("const CheckArray arrays", arrays),
        *_table("const CheckSlot slots", spans),
    ]


def _messages(messages: list[dict[str, Any]]) -> list[str]:
    parts: list[str] = []
    rows = []
    for message in messages:
        span = (f"kParts + {len(parts)}", len(message["parts"]))
        rows += [braces(code, quote(message["source"]), *span) for code in message["codes"]]
        parts += map(_part, message["parts"])
    return [
        *_table("static constexpr CheckPart kParts", parts),
        *_table("static constexpr CheckMessage kMessages", rows),
    ]


def _part(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return braces(quote(part), 0, -1, 0, 0)
    notation = f"'{part['notation']}'" if "notation" in part else 0
    return braces(None, part["value"], part.get("index", -1), notation, part.get("precision", 0))


def _table(declaration: str, rows: list[str]) -> list[str]:
    return [f"{declaration}[] = {{", *indented(f"{row}," for row in rows), "};"]
