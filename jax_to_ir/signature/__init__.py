"""The types and names of a function's inputs and outputs."""
