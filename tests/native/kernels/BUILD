load("@rules_cc//cc:defs.bzl", "cc_test")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//cc_consumer/native:microkernels.bzl", "INSTRUCTION_SETS", "instruction_sets_of")

HOST_SETS = instruction_sets_of("linux_x86_64")

genrule(
    name = "list_instruction_sets",
    outs = ["instruction_sets.inc"],
    cmd = "echo '%s' > $@" % "\n".join([
        'INSTRUCTION_SET(%s, "%s")' % (
            name,
            INSTRUCTION_SETS[name]["cpu"],
        )
        for name in HOST_SETS
    ]),
)

cc_test(
    name = "microkernels_test",
    size = "small",
    srcs = [
        "instruction_sets.inc",
        "microkernels_test.cc",
    ],
    copts = COPTS + [
        "-O0",
        "-Werror",
    ],
    linkstatic = True,
    deps = [
        "//cc_consumer/native:runtime",
        "@googletest//:gtest_main",
    ] + ["//cc_consumer/native:microkernels_" + name for name in HOST_SETS],
)
