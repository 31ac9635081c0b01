filegroup(
    name = "oldest_and_newest_jax",
    srcs = glob(["locks/jax_*.in"]),
    visibility = ["//tests:__subpackages__"],
)
