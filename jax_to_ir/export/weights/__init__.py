"""Reads checkpoints, and matches their arrays with the arguments of a function."""
