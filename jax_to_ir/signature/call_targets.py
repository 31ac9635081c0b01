"""The targets of our own custom calls that both the export and the native compiler know."""

PREFIX = "rules_jax."
# A jax.debug.print. docs/formats.md describes its operands.
PRINT = f"{PREFIX}print"
# It stands for a large constant. Its backend_config is the offset of the value in another file.
CONSTANT = f"{PREFIX}constant"
