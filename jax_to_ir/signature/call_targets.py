"""The targets of our own custom calls that both the export and the native compiler know."""

PREFIX = "rules_jax."
# A jax.debug.print. docs/formats.md describes its operands.
PRINT = f"{PREFIX}print"
