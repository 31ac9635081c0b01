from jax_to_ir.command import cli

cli.run()
