load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")

cc_library(
    name = "os",
    srcs = ["linux.cc"],
    hdrs = ["os.h"],
    copts = COPTS + ["-O2"],
    linkstatic = True,
    visibility = [
        "//cc_consumer/native/hosted:__pkg__",
        "//tests:__subpackages__",
    ],
)
