"""Enforces the rule in cc_consumer/xla/opcodes.h: XLA gets one-byte enums only as constants."""

import re
import subprocess

import pytest

from tests.pins.sources import XLA_LIBRARY, code_of, enclosed
from tests.support.driver import ROOT

# Each enum's name in a symbol, and how a constant of it is written.
ENUMS = {
    "xla::HloOpcode": r"\bHloOpcode::k\w+|\bkOpcode\b",
    "xla::Comparison::Direction": r"\bComparisonDirection::k\w+",
}


def imported_functions_that_take(enum):
    library = ROOT.parent / "rules_jax_runtime/librules_jax_xla.so"
    symbols = subprocess.check_output(["nm", "-DuC", library], text=True)
    return set(re.findall(rf"(\w+)(?:\[abi:\w+\])?\((?:.*, )?{enum}[,)]", symbols))


@pytest.mark.parametrize("enum", ENUMS)
def test_xla_gets_only_constants_of(enum):
    code = "".join(code_of(p) for p in XLA_LIBRARY.rglob("*") if p.suffix in (".cc", ".h"))
    functions = imported_functions_that_take(enum)
    assert functions
    for function in functions:
        calls = [enclosed(code, m.end() - 1) for m in re.finditer(rf"\b{function}\(", code)]
        assert calls, f"an inline function of XLA's passes {enum} to {function}"
        for arguments in calls:
            is_constant = re.search(rf"(^|,)\s*(xla::)?({ENUMS[enum]})\s*(,|$)", arguments)
            assert is_constant, f"{function}({arguments}) passes {enum} in a variable"
