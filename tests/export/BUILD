load("//:build_defs.bzl", "jax_parity_test", "jax_to_hlo", "jax_to_safetensors")
load("//bazel/private:written_directory.bzl", "written_directory")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

[
    pytest_test(name = name + "_test")
    for name in [
        "api",
        "checks",
        "constraints",
        "internals",
        "large_programs",
        "open_sizes",
        "parsers",
        "print",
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
    name = "error_if_test",
    data = ["@ode_packages"],
    tags = ["manual"],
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
        "tf_function",
    ]
]

py_tool(
    name = "save_orbax",
    data = [
        "save_orbax.py",
        "@networks_packages",
    ],
    module = "tests.export.save_orbax",
    tags = ["manual"],
)

written_directory(
    name = "orbax_run",
    tags = ["manual"],
    tool = ":save_orbax",
)

[
    jax_to_hlo(
        name = name,
        srcs = ["save_orbax.py"],
        embed_weights = name == "orbax_embedded",
        fn = "tests.export.save_orbax.layer",
        input_shapes = {"x": "f32[3]"},
        tags = ["manual"],
        weights = {"params": ":orbax_run"},
        worker = name == "orbax_embedded",
        deps = ["@networks_packages"],
    )
    for name in [
        "orbax_embedded",
        "orbax_loaded",
    ]
]

jax_to_safetensors(
    name = "orbax_weights",
    checkpoint = ":orbax_run",
    tags = ["manual"],
    deps = ["@networks_packages"],
)

jax_parity_test(
    name = "orbax_parity_test",
    tags = ["manual"],
    target = ":orbax_loaded",
)

pytest_test(
    name = "orbax_test",
    data = [
        "save_orbax.py",
        ":orbax_embedded",
        ":orbax_loaded",
        ":orbax_weights",
        ":orbax_weights.convert",
        "@networks_packages",
    ],
    tags = ["manual"],
)
