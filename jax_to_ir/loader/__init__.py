"""Calls a shared native library from Python. It needs only NumPy."""
