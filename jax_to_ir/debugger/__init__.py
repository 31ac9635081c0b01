"""Runs a library's function an operation at a time, for its --stop_at_nan and --dump_values."""
