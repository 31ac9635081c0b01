# Takes jax_to_ir from the PATH, so unlike the rules it is not hermetic.
genrule(
    name = "axpy",
    srcs = [
        "axpy.flags",
        "prog.py",
    ],
    outs = ["built/axpy.mlirbc"],
    cmd = "jax_to_ir --flagfile=$(location axpy.flags) --ir_dest=$@",
)
