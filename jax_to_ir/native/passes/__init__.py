"""The passes. Each is a function from plan to plan, and pipeline.py has their order."""
