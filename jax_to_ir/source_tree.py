"""Finds the files that the compiler shares with the runtime and the Bazel rules."""

from pathlib import Path

# A wheel has its own copies, at the same relative paths.
_IN_A_WHEEL = Path(__file__).with_name("_sources")
ROOT = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else Path(__file__).parents[1]
