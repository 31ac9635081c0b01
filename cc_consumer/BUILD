load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/cc:pinned_compiler.bzl", "host_executable", "pinned_binary", "pinned_object")
load("//bazel/private/cc:runtime_libraries.bzl", "runtime_libraries")
load("//bazel/private/platforms:platforms.bzl", "NEEDS_XLA")
load("//bazel/private/rules:jax_binary_folder.bzl", "jax_binary_folder")

package(default_visibility = ["//:__subpackages__"])

exports_files(
    ["internal/huge_pages.h"],
    visibility = ["//cc_consumer/xla:__pkg__"],
)

cc_library(
    name = "huge_pages",
    hdrs = ["internal/huge_pages.h"],
)

cc_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "internal/dtype_table.h",
        "internal/element.cc",
        "signature.cc",
        "tensor.cc",
    ],
    hdrs = [
        "dtype.h",
        "internal/element.h",
        "internal/errors.h",
        "internal/floating_point.h",
        "internal/tensor_memory.h",
        "signature.h",
        "tensor.h",
    ],
    copts = COPTS,
    deps = [
        ":huge_pages",
        ":result",
    ],
)

cc_library(
    name = "plugin_options",
    hdrs = ["plugin_options.h"],
)

cc_library(
    name = "result",
    hdrs = ["result.h"],
)

exports_files(
    ["result.h"],
    visibility = [
        "//bazel/private/rules:__pkg__",
        "//benchmarks/classes:__pkg__",
        "//cc_consumer/native:__pkg__",
    ],
)

runtime_libraries(
    name = "openblas",
    libraries = ["@rules_jax_openblas//:openblas"],
    name_main_repository = True,
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "runfiles",
    srcs = ["runfiles.cc"],
    hdrs = ["runfiles.h"],
    copts = COPTS,
    data = [":openblas"],
    deps = [":tensor"],
)

# For xla_tool, and for tests that compile all of this with a sanitizer or a fuzzer.
filegroup(
    name = "sources",
    srcs = glob(
        [
            "*.cc",
            "*.h",
            "internal/*",
            "loader/*",
        ],
        exclude = ["example.cc"],
    ) + [
        "//cc_consumer/formats:sources",
        "//cc_consumer/native:checks_sources",
    ],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "program",
    srcs = [
        "compilation_cache.cc",
        "device_tensor.cc",
        "program.cc",
    ] + glob([
        "loader/*.cc",
        "loader/*.inc",
    ]),
    hdrs = [
        "compilation_cache.h",
        "device_tensor.h",
        "program.h",
    ] + glob(["loader/*.h"]),
    copts = COPTS,
    data = ["//cc_consumer/xla:runtime"],
    linkopts = [
        "-ldl",
        "-pthread",
        # XLA stays loaded, and keeps pointers to handlers, so dlclose must not unload this.
        "-Wl,-z,nodelete",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":plugin_options",
        ":runfiles",
        ":tensor",
        "//cc_consumer/formats",
        "//cc_consumer/formats:digests",
        "//cc_consumer/native:checks",
        "//cc_consumer/xla:c_api",
        "@rules_jax_xla//:pjrt",
    ] + NEEDS_XLA,
)

# xla/ffi/api/ffi.h, for the handlers of jax.ffi calls.
alias(
    name = "ffi",
    actual = "@rules_jax_ffi//:ffi",
    visibility = ["//visibility:public"],
)

cc_binary(
    name = "hlo_runner",
    srcs = ["tools/hlo_runner.cc"],
    copts = COPTS,
    visibility = ["//visibility:public"],
    deps = ["//cc_consumer/runner:program_tool"],
)

jax_binary_folder(
    name = "hlo_runner_folder",
    binary = ":hlo_runner",
    tags = ["manual"],
    visibility = ["//visibility:public"],
)

# Its files become one translation unit, so names in their anonymous namespaces must
# differ.
pinned_object(
    name = "xla_tool_object",
    srcs = [
        "tools/xla_tool.cc",
        ":sources",
        "//cc_consumer/runner:custom_calls.cc",
    ],
    hdrs = [
        "//cc_consumer/runner:custom_calls.h",
        "//cc_consumer/xla:c_api.h",
        "@rules_jax_libraries//:header_files",
        "@rules_jax_xla//:pjrt_headers",
    ],
    copts = ["-fno-exceptions"],
    xla_includes = ["pjrt"],
)

pinned_binary(
    name = "xla_tool_binary",
    srcs = [
        ":xla_tool_object",
        "//cc_consumer/formats:openssl_sha256",
    ],
    # It reaches XLA and users' handlers through C interfaces, so it can have its own libstdc++.
    linkopts = [
        "-ldl",
        "-static-libgcc",
        "-static-libstdc++",
    ],
)

host_executable(
    name = "xla_tool",
    binary = ":xla_tool_binary",
    data = [
        ":openblas",
        "//cc_consumer/xla:runtime",
    ] + NEEDS_XLA,
    visibility = ["//visibility:public"],
)

cc_binary(
    name = "example",
    srcs = ["example.cc"],
    copts = COPTS,
    data = ["//models:fn_hlo"],
    visibility = ["//visibility:public"],
    deps = [":program"],
)
