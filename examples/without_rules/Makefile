axpy.mlirbc: axpy.flags prog.py
	jax_to_ir --flagfile=$< --ir_dest=$@
