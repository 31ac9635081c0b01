"""Generates the sources and objects of a jax_cc_library. It never imports jax."""
