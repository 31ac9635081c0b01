# The Python tools read this header. Its package has no C++ rule, so that an export of StableHLO
# alone loads none. The XLA library includes it too, so an edit recompiles that.
exports_files(
    ["constants.h"],
    visibility = [
        "//cc_consumer:__subpackages__",
        "//jax_to_ir:__pkg__",
    ],
)
