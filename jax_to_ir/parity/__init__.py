"""Compares a built program with jax.jit."""
