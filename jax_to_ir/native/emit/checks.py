"""The statements that put a message together: that of a failed check, or the line of a print."""

from collections.abc import Mapping, Sequence
from typing import Any

from jax_to_ir.native.emit.names import quote
from jax_to_ir.native.emit.syntax import address, block, braces, call, indented
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.plan.steps import Print


def statements(
    manifest: Mapping[str, Any], outputs: Sequence[Port], addresses: Mapping[int, str]
) -> list[str]:
    """They return the message of a failed check. `addresses` has a char* for each output that
    belongs to an error, by its index. An error whose outputs it lacks is left to the caller."""
    lines = []
    for error in manifest.get("checks", ()):
        slots = [[slot["failed"], slot["code"], *slot["values"]] for slot in error["slots"]]
        if slots[0][0] in addresses:
            counts = f"slots, {len(slots)}, kMessages, sizeof kMessages / sizeof *kMessages"
            lines += block(
                *_messages(error["messages"]),
                *_slots(slots, outputs, addresses),
                f"if (const char* failure = FailedCheck({counts})) return failure;",
            )
    return lines


def of_print(step: Print) -> list[str]:
    values = [(address(value), value.dtype, value.shape) for value in step.values]
    printing = [
        *_table("static constexpr CheckPart kParts", [*map(_part, step.parts), "{}"]),
        *_arrays(values),
        call("Print", "kParts", len(step.parts), "arrays" if values else None, len(values)),
    ]
    return [
        f"if (!Read<int32_t>({address(step.status)})) {{",
        *indented(printing),
        "}",
        call("memmove", step.result, step.status, step.status.size),
    ]


def _slots(
    slots: list[list[int]], outputs: Sequence[Port], addresses: Mapping[int, str]
) -> list[str]:
    arrays: list[tuple[str, str, Sequence[int]]] = []
    spans = []
    for indices in slots:
        spans.append(braces(f"arrays + {len(arrays)}", len(indices)))
        arrays += [(addresses[i], outputs[i].dtype, outputs[i].shape) for i in indices]
    return [*_arrays(arrays), *_table("const CheckSlot slots", spans)]


def _arrays(arrays: Sequence[tuple[str, str, Sequence[int]]]) -> list[str]:
    """Each is an address, a type and a shape."""
    sizes: list[int] = []
    rows = []
    for data, dtype, shape in arrays:
        rows.append(
            braces(data, quote(dtype), len(shape), f"shapes + {len(sizes)}" if shape else None)
        )
        sizes += shape
    return [
        *([f"const int64_t shapes[] = {braces(*sizes)};"] if sizes else []),
        *(_table("const CheckArray arrays", rows) if rows else []),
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


def _part(part: str | Mapping[str, Any]) -> str:
    if isinstance(part, str):
        return braces(quote(part), 0, -1, 0, 0, 0, 0)
    notation, padding = (f"'{part[key]}'" if key in part else 0 for key in ("notation", "padding"))
    index, precision, width = part.get("index", -1), part.get("precision", 0), part.get("width", 0)
    return braces(None, part["value"], index, notation, precision, padding, width)


def _table(declaration: str, rows: list[str]) -> list[str]:
    return [f"{declaration}[] = {{", *indented(f"{row}," for row in rows), "};"]
