"""Gives each meaning one spelling, so that no matcher has to know how the user wrote it."""
