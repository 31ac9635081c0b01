# What rules_jax assumes about the insides of the pinned XLA. docs/architecture.md lists the assumptions.

load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tests/support:pytest.bzl", "pytest_test")

cc_test(
    name = "kernel_abi_test",
    size = "small",
    srcs = ["kernel_abi_test.cc"],
    copts = ["-O0"],
    deps = [
        "//cc_consumer/native:xla_abi",
        "@rules_jax_xla//:xla",
    ],
)

cc_test(
    name = "mlir_test",
    size = "small",
    srcs = ["mlir_test.cc"],
    copts = ["-O0"],
    deps = [
        "//cc_consumer/xla:undeclared",
        "@googletest//:gtest_main",
    ],
)

pytest_test(name = "compiler_test")

pytest_test(name = "host_binaries_test")

[
    pytest_test(
        name = name,
        data = [
            "sources.py",
            "//cc_consumer/xla:sources",
        ],
    )
    for name in [
        "declarations_test",
        "opcode_arguments_test",
    ]
]
