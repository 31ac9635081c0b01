load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

[
    pytest_test(name = name + "_test")
    for name in [
        "api",
        "full_disk",
        "internals",
        "open_sizes",
        "parsers",
        "pytrees",
        "refusals",
        "signals",
        "weights",
    ]
]

pytest_test(
    name = "cli_test",
    data = ["//jax_to_ir:tool_with_tensorflow"],
)

pytest_test(
    name = "worker_test",
    data = ["//tests/support:refused_by_xla.py"],
)
