load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

[
    pytest_test(name = name + "_test")
    for name in [
        "api",
        "internals",
        "open_sizes",
        "parsers",
        "pytrees",
        "refusals",
        "weights",
    ]
]

pytest_test(
    name = "cli_test",
    data = ["//jax_to_ir:tool_with_tensorflow"],
    tags = ["manual"],
)

pytest_test(
    name = "environment_test",
    data = ["@networks_packages"],
)

pytest_test(
    name = "worker_test",
    data = ["//tests/support:refused_by_xla.py"],
)

[
    pytest_test(
        name = name + "_test",
        tags = ["manual"],
    )
    for name in [
        "full_disk",
        "signals",
    ]
]
