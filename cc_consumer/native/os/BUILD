load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/platforms:platforms.bzl", "on_platforms")

exports_files(
    [
        "posix.cc",
        "linux.cc",
        "os.h",
    ],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "os",
    srcs = on_platforms(
        ["posix.cc"],
        os = "macos",
        otherwise = ["linux.cc"],
    ),
    hdrs = ["os.h"],
    copts = COPTS + ["-O2"],
    linkstatic = True,
    visibility = [
        "//cc_consumer/native/hosted:__pkg__",
        "//tests:__subpackages__",
    ],
)
