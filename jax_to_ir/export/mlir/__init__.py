"""Checks and edits of the StableHLO module that JAX exports."""
