load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/cc:pinned_compiler.bzl", "pinned_extract")

package(default_visibility = ["//:__subpackages__"])

# Only `Program` needs these, so they exist only where it does.
DIGESTS = [
    "cache_entry",
    "digest",
    "sha256",
]

# Each of these wraps a library that users neither see nor link against.
WRAPPERS = [
    "inflate",
    "json",
]

# Every hosted library can save its inputs, and should not wait for the parsers to compile.
WRITERS = [
    "file",
    "npy_writer",
]

cc_library(
    name = "writers",
    srcs = [name + ".cc" for name in WRITERS],
    hdrs = [name + ".h" for name in WRITERS],
    copts = COPTS + ["-O2"],
    deps = ["//cc_consumer:tensor"],
)

cc_library(
    name = "wrappers",
    srcs = [name + ".cc" for name in WRAPPERS],
    hdrs = [name + ".h" for name in WRAPPERS],
    copts = COPTS + [
        "-O2",
        "-fvisibility=hidden",
    ],
    implementation_deps = ["@rules_jax_libraries//:headers"],
    deps = ["//cc_consumer:result"],
)

cc_library(
    name = "formats",
    srcs = glob(
        ["*.cc"],
        exclude = [name + ".cc" for name in DIGESTS + WRAPPERS + WRITERS],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [name + ".h" for name in DIGESTS + WRAPPERS + WRITERS],
    ),
    copts = COPTS + ["-O2"],
    deps = [
        ":wrappers",
        ":writers",
        "//cc_consumer:tensor",
    ],
)

pinned_extract(
    name = "openssl_sha256",
    archive = "@rules_jax_libraries//:lib/libcrypto.a",
    functions = [
        "SHA256_Final",
        "SHA256_Init",
        "SHA256_Update",
    ],
)

cc_library(
    name = "digests",
    srcs = [name + ".cc" for name in DIGESTS] + [":openssl_sha256"],
    hdrs = [name + ".h" for name in DIGESTS],
    copts = COPTS + ["-O2"],
    implementation_deps = ["@rules_jax_libraries//:headers"],
    tags = ["manual"],
    deps = [":formats"],
)

filegroup(
    name = "sources",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
)
