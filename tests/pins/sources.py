"""Reads C++ source, ours and the pinned wheel's."""

import re

from tests.support.driver import ROOT

XLA_LIBRARY = ROOT / "cc_consumer/xla"
(WHEEL,) = ROOT.parent.glob("*rules_jax_tensorflow/site-packages/tensorflow")


def code_of(path):
    """The text without its comments."""
    return re.sub(r"//.*|(?s:/\*.*?\*/)", "", path.read_text())


def enclosed(code, start):
    """What lies between the bracket at `start` and its partner."""
    depth = 0
    for end in range(start, len(code)):
        depth += (code[end] in "({") - (code[end] in ")}")
        if not depth:
            return code[start + 1 : end]
    raise ValueError(f"no partner for the bracket of {code[start : start + 40]!r}")
