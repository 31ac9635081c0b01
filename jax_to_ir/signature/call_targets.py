"""The targets of our own custom calls that both the export and the native compiler know."""

PREFIX = "rules_jax."
# A jax.debug.print. docs/formats.md describes its operands.
PRINT = f"{PREFIX}print"
# It stands for a large constant. Its backend_config is the offset of the value in another file.
CONSTANT = f"{PREFIX}constant"
# With the name of an operation, it stands for one with dynamic shapes while XLA converts a module.
DYNAMIC = f"{PREFIX}dynamic."
# The attribute with how many of a custom call's last operands are the shapes of its results.
SHAPE_OPERANDS = "rules_jax_shape_operands"
