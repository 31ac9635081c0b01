"""Reads what XLA compiled into a first plan, in which no choice has been made yet."""
