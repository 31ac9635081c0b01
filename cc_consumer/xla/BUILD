load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:pinned_compiler.bzl", "pinned_binary", "pinned_object")
load("//bazel/private/cc:runtime_libraries.bzl", "runtime_libraries")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "c_api",
    hdrs = ["c_api.h"],
)

cc_library(
    name = "undeclared",
    hdrs = ["undeclared.h"],
    deps = ["@rules_jax_xla//:xla"],
)

filegroup(
    name = "sources",
    srcs = glob([
        "**/*.cc",
        "**/*.h",
    ]),
)

INCLUDE = "site-packages/tensorflow/include"

VENDORED = INCLUDE + "/external"

# This takes minutes to compile, so it names each header that it needs from another package.
pinned_object(
    name = "unit",
    srcs = ["unit.cc"],
    hdrs = glob(
        [
            "**/*.cc",
            "**/*.h",
        ],
        exclude = ["older_libstdcxx.cc"],
    ) + [
        "//cc_consumer:internal/huge_pages.h",
        "//cc_consumer/lapack:lapack.h",
        "//cc_consumer/native:kernels/bit_packing.h",
        "@rules_jax_xla//:headers",
    ],
    copts = ["-DEIGEN_MAX_ALIGN_BYTES=64"],
    xla_includes = [
        "identity",
        INCLUDE,
        VENDORED + "/XNNPACK",
        VENDORED + "/farmhash_archive/src",
        VENDORED + "/highwayhash",
    ],
)

pinned_object(
    name = "lapack",
    srcs = ["//cc_consumer/lapack:sources"],
    hdrs = ["@rules_jax_xla//:headers"],
    xla_includes = [INCLUDE],
)

pinned_object(
    name = "bit_packing",
    srcs = [
        "//cc_consumer/native:kernels/bit_packing.cc",
        "//cc_consumer/native:kernels/bit_packing.h",
    ],
    copts = ["-O2"],
)

pinned_object(
    name = "older_libstdcxx",
    srcs = ["older_libstdcxx.cc"],
    copts = ["-fvisibility=hidden"],
)

pinned_binary(
    name = "librules_jax_xla.so",
    srcs = [
        ":bit_packing",
        ":lapack",
        ":older_libstdcxx",
        ":unit",
        "@rules_jax_xla//:shared_libraries",
    ],
    linkopts = [
        "-shared",
        "-ldl",
    ],
)

runtime_libraries(
    name = "runtime",
    libraries = [
        ":librules_jax_xla.so",
        "@rules_jax_xla//:shared_libraries",
    ],
)

exports_files(
    ["c_api.h"],
    visibility = ["//:__subpackages__"],
)
