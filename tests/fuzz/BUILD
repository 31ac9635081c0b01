load("//bazel/private/python:py_tool.bzl", "py_tool")

py_tool(
    name = "fuzz",
    data = [
        "parsers_fuzzer.cc",
        "python_fuzzer.py",
        "run.py",
        "//cc_consumer:sources",
        "//cc_consumer/formats:openssl_sha256",
        "//cc_consumer/xla:c_api.h",
        "//tests/stored:artifacts",
        "@clang//:clang++",
        "@fuzz_packages",
        "@rules_jax_libraries//:header_files",
        "@test_packages",
    ],
    hermetic = False,
    module = "tests.fuzz.run",
    tags = ["manual"],
)
