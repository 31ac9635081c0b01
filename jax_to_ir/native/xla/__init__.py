"""All that depends on the internals of the pinned jaxlib, whose XLA compiles every library."""
