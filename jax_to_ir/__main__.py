from jax_to_ir import cli

cli.run()
