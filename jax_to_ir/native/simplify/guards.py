"""Keeps a function away from what the pinned jaxlib miscompiles."""

RULES = ()
