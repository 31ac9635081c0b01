"""Reads HLO text and counts its costs, with neither JAX nor XLA."""
