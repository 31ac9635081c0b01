load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/native:objects.bzl", "objects")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

py_tool(
    name = "write_weights",
    data = ["controller.py"],
    module = "tests.classes.controller",
)

genrule(
    name = "weights",
    outs = [
        "first.npz",
        "second.npz",
    ],
    cmd = "$(execpath :write_weights) $(OUTS)",
    tools = [":write_weights"],
)

LIKE = "like:tests.classes.controller."

[
    jax_to_hlo(
        name = name + "_hlo",
        srcs = ["controller.py"],
        fn = "tests.classes.controller." + name,
        input_shapes = shapes,
    )
    for name, shapes in {
        "reset": {"seed": "u32[]"},
        "root": {"x": "f32[]"},
        "scale": {
            "matrix": "f32[2,3]",
            "factor": "f32[]",
        },
        "shift": {
            "filter": {
                "mean": "f32[4]",
                "variance": "f32[4]",
            },
            "offset": "f32[4]",
        },
    }.items()
]

[
    jax_to_hlo(
        name = "%s_%s_hlo" % (kind, name),
        srcs = ["controller.py"],
        embed_weights = kind == "embedded",
        fn = "tests.classes.controller." + name,
        input_shapes = {
            "state": LIKE + state,
            "obs": obs,
        },
        weights = {"params": "first.npz"},
    )
    for kind in [
        "embedded",
        "loaded",
    ]
    for name, (state, obs) in {
        "step": ("initial", "f32[4]"),
        "step_batch": ("initial_batch", "f32[8,4]"),
    }.items()
]

[
    jax_cc_library(
        name = "%s_%s" % (backend, kind),
        backend = backend,
        class_name = "%s_%s::Controller" % (backend, kind),
        programs = {
            "Reset": ":reset_hlo",
            "Step": ":%s_step_hlo" % kind,
            "StepBatch": ":%s_step_batch_hlo" % kind,
            "Shift": ":shift_hlo",
            "Scale": ":scale_hlo",
            "Root": ":root_hlo",
        },
    )
    for backend in [
        "native",
        "xla",
    ]
    for kind in [
        "embedded",
        "loaded",
    ]
]

# class_test holds the other three libraries to the results of this one.
jax_parity_test(
    name = "parity_test",
    target = ":native_loaded",
)

cc_test(
    name = "class_test",
    size = "small",
    srcs = ["class_test.cc"],
    copts = COPTS + ["-Werror"],
    data = [":weights"],
    deps = [
        ":native_embedded",
        ":native_loaded",
        ":xla_embedded",
        ":xla_loaded",
        "//cc_consumer:runfiles",
        "//tests/support:real_time",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "containers_test",
    size = "small",
    srcs = ["containers_test.cc"],
    copts = COPTS + [
        "-O0",
        "-Werror",
        "-std=c++20",
    ],
    deps = [
        ":native_embedded",
        "//tests/support:results",
        "@googletest//:gtest_main",
        "@rules_jax_xla//:eigen",
    ],
)

cc_test(
    name = "swap_test",
    size = "small",
    srcs = [
        "swap_test.cc",
        "//cc_consumer/native:methods_sources",
    ],
    copts = ["-fsanitize=thread"],
    linkopts = ["-fsanitize=thread"],
    tags = ["manual"],
    deps = [
        ":native_loaded",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

jax_cc_library(
    name = "single",
    program = ":scale_hlo",
)

cc_binary(
    name = "replay",
    srcs = ["replay.cc"],
    copts = COPTS + ["-Werror"],
    deps = [
        ":native_loaded",
        ":single",
    ],
)

pytest_test(
    name = "replay_test",
    data = [
        "controller.py",
        ":native_loaded_run",
        ":replay",
        ":single_run",
        ":weights",
    ],
)

cc_binary(
    name = "firmware",
    srcs = ["firmware.cc"],
    tags = ["manual"],
    deps = [":native_loaded"] + select({
        "//bazel/private/platforms:cortex_m4": ["//bazel/emulator/mps2_an386"],
        "//conditions:default": [],
    }),
)

objects(
    name = "class_objects",
    libraries = [
        "//cc_consumer/native:bit_packing",
        "//cc_consumer/native:checks",
        "//cc_consumer/native:message",
        "//cc_consumer/native:methods",
        "//cc_consumer/native:microkernels_x86_64_v3",
        "//cc_consumer/native:microkernels_x86_64_v4",
        "//cc_consumer/native:runtime",
        "//cc_consumer/native/hosted:weights",
    ],
    pic = True,
)

# The libraries that the tests below generate find the runtime in this.
cc_binary(
    name = "libruntime.so",
    srcs = [":class_objects"],
    linkshared = True,
    deps = ["//cc_consumer/formats"],
)

pytest_test(
    name = "header_test",
    data = [
        ":native_embedded_run",
        ":native_loaded_run",
        ":weights",
        ":xla_embedded.data.o",
        ":xla_embedded_run",
    ],
)

pytest_test(
    name = "c_interface_test",
    data = [":libruntime.so"],
)
