"""Gives our own loops the work on large arrays of fixed size that XLA's kernels do slowly.

Those call libm for each element, copy what is joined, and have only the vectors of `cpu`."""
