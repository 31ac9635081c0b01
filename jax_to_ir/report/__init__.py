"""What jax_report, jax_budget_test and //jax_to_ir:compare run."""
