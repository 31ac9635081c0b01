"""The call stacks behind a program's costs, and the text of the lines in them."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from jax_to_ir.hlo.costs import Item
from jax_to_ir.native.plan.compiled import Json

_PACKAGES = "site-packages/"
# As many lines as the page shows on each side of one.
_CONTEXT = 6


def call_tree(items: Iterable[Item], measures: Sequence[str]) -> list[Json]:
    """An entry for each line as it is reached from the outermost, after the entry of its caller."""
    by_stack = collections.defaultdict(list)
    for item in items:
        by_stack[item.stack].append(item)
    entries: list[Json] = []
    numbers: dict[tuple[int | None, str], int] = {}
    for stack, alike in by_stack.items():
        totals = {measure: sum(getattr(item, measure) for item in alike) for measure in measures}
        caller = None
        for source in map(str, stack if any(totals.values()) else ()):
            number = numbers.setdefault((caller, source), len(entries))
            if number == len(entries):
                entries.append({"source": source, "caller": caller} | dict.fromkeys(measures, 0))
            for measure, total in totals.items():
                entries[number][measure] += total
            caller = number
    return entries


def texts(lines: Iterable[str], sources: Mapping[str, str], packages: Sequence[Path]) -> Json:
    """Each of the user's files whole, and of a library's only what is near one of `lines`."""
    numbers: dict[str, set[int]] = collections.defaultdict(set)
    for file, _, number in (line.rpartition(":") for line in lines if line):
        numbers[file].update(range(int(number) - _CONTEXT, int(number) + _CONTEXT + 1))
    found = {}
    for file, near in sorted(numbers.items()):
        if file in sources:
            found[file] = Path(sources[file]).read_text(errors="replace")
        elif path := _installed(file, packages):
            every = enumerate(path.read_text(errors="replace").split("\n"), start=1)
            found[file] = "\n".join(line if n in near else "" for n, line in every).rstrip()
    return found


def _installed(file: str, packages: Sequence[Path]) -> Path | None:
    if not file.startswith(_PACKAGES) or ".." in file.split("/") or "//" in file:
        return None
    paths = (directory / file.removeprefix(_PACKAGES) for directory in packages)
    return next((path for path in paths if path.is_file()), None)
