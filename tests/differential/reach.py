"""Which of the runtime's routines and the compiler's rewrites a library uses."""

import json
import re

from tests.support.driver import ROOT

# Paths inside a routine, and the generator's own choices, by what they leave in the source.
_PATHS = {
    "LaunchGroups": r"Launch\(.*, threads, \{",
    "Dot, packed": r"Dot\(.*, \{\d+, \d+, true\}",
    "Dot, not packed": r"Dot\(.*, \{\d+, \d+, false\}",
    "Dot, of a vector": r"Dot\(.*Type::kF32, \{1, 1, ",
    "Dot, compensated": r"Dot\(.*, scratch[^,]*\);",
    "Convolve, packed": r"Convolve\(.*, \{\d+, \d+, true\}",
    "Convolve, not packed": r"Convolve\(.*, \{\d+, \d+, false\}",
    "Convolve, by channel": r"Convolve\(.*Type::kF32, \{\d+, (\d\d+|[2-9]), \1, \1,",
    "Convolve, in f64": r"Convolve\(.*Type::kF64",
    "Convolve, padded": r"Convolve\(.*, scratch[^,]*, [^,]*\);",
    "Convolve, compensated": r"Convolve\(.*, scratch[^,]*\);",
    "ReduceWindows, compensated": r"ReduceWindows\(.*, scratch[^,]*\);",
    "Reduce, in f64": r"Reduce\(.*<double\*>",
    "Reduce, of narrow rows": r"Reduce\(threads, kLoops, \S+ \d+, \d+, [2-7],",
    "epilogue, bias": r"(true|false)\}, \{reinterpret_cast",
    "epilogue, ReLU": r"(true|false)\}, \{[^}]*, true\}",
}


def _patterns():
    """Read from the runtime's header, so that a new routine has to be reached too."""
    header = (ROOT / "cc_consumer/native/runtime.h").read_text()
    routines = re.findall(r"^(?:\w+ )*void (\w+)\(", header, re.MULTILINE)
    cases = [
        f"{name}::{case}"
        for name, body in re.findall(r"enum class (\w+) \{(.*?)\}", header, re.DOTALL)
        for case in re.findall(r"\w+", body)
        if name != "Cpu"
    ]
    return {name: rf"\b{name}\b" for name in routines + cases} | _PATHS


def of_library(directory):
    """1 or 0 for everything that there is to reach."""
    source = (directory / "f.cc").read_text()
    statements = "\n".join(line for line in source.splitlines() if line.endswith(");"))
    rewrites = json.loads((directory / "rewrites.json").read_text())
    reached = {name: re.search(pattern, statements) for name, pattern in _patterns().items()}
    reached |= {f"rewrite {name}": count for name, count in rewrites.items()}
    return {name: int(bool(found)) for name, found in reached.items()}


def never_reached(totals):
    return sorted(name for name, count in totals.items() if not count)
