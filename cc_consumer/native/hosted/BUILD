# The parts of the runtime that need files, threads, the heap or XLA's headers.
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/platforms:platforms.bzl", "on_platforms")

package(default_visibility = [
    "//bazel/private/rules:__pkg__",
    "//cc_consumer:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(
    [
        "ffi.cc",
        "openblas.cc",
        "pool.cc",
    ],
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

# Each library's sources are NAME.cc and NAME.h. It is an archive, so that a binary that does not
# call it gets nothing of it or of its dependencies.
[
    cc_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        copts = COPTS + ["-O2"],
        linkstatic = True,
        deps = deps,
    )
    for name, deps in {
        "embedded_program": [
            "//cc_consumer/native:message",
            "//cc_consumer:program",
        ],
        "ffi": [
            "//cc_consumer/native:message",
            "//cc_consumer:ffi",
            "//cc_consumer/native:shared_constants",
        ],
        "openblas": [
            "//cc_consumer:ffi",
            "//cc_consumer:runfiles",
            "//cc_consumer/lapack",
        ],
    }.items()
]

cc_library(
    name = "weights",
    srcs = [
        "class_weights.cc",
        "read_weights.h",
        "weights.cc",
    ],
    hdrs = ["weights.h"],
    copts = COPTS + ["-O2"],
    linkstatic = True,
    deps = [
        "//cc_consumer/formats",
        "//cc_consumer/native:methods",
    ],
)

cc_library(
    name = "save_inputs",
    srcs = ["save_inputs.cc"],
    copts = COPTS,
    linkstatic = True,
    deps = [
        "//cc_consumer/formats:writers",
        "//cc_consumer/native:methods",
    ],
)

# The kinds of custom call that the target platform has.
cc_library(
    name = "custom_calls",
    deps = on_platforms(
        [":ffi"],
        has_custom_calls = True,
    ) + on_platforms(
        [":openblas"],
        has_openblas = True,
    ),
)

# Its header is cc_consumer/native/pool.h, where users find it.
cc_library(
    name = "pool",
    srcs = ["pool.cc"],
    copts = COPTS + ["-O2"],
    linkopts = on_platforms(
        ["-pthread"],
        os = "linux",
    ),
    linkstatic = True,
    deps = [
        "//cc_consumer/native:arch",
        "//cc_consumer/native:library",
        "//cc_consumer/native/os",
    ],
)
