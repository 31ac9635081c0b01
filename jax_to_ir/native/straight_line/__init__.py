"""Turns a run of small steps into one function without loops, calls or intermediate arrays."""
