"""Lets a function read stacked weights, and update stacked state, where they lie."""
