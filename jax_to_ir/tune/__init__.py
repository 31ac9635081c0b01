"""What a jax_tune target runs."""
