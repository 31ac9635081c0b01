"""Finds what the runtime can do in one call, before XLA fuses it otherwise or gives it buffers."""
