"""Reads a function with symbolic dimensions, and leaves nothing of them for XLA to compile."""
