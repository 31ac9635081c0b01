load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo", "jax_to_safetensors")
load("//bazel/private:written_directory.bzl", "written_directory")
load("//bazel/private/python:py_tool.bzl", "py_tool")

# MJX is slow to trace and compile, so all here has the tag `manual`.
package(default_visibility = ["//:__subpackages__"])

exports_files([
    "hopper.py",
    "hopper.xml",
    "policy.py",
])

# These two stand in for a training run.
py_tool(
    name = "save_checkpoint",
    data = [
        "policy.py",
        "@robot_packages",
    ],
    module = "models.robot.policy",
    tags = ["manual"],
)

written_directory(
    name = "checkpoint",
    tags = ["manual"],
    tool = ":save_checkpoint",
)

jax_to_safetensors(
    name = "policy",
    checkpoint = ":checkpoint",
    tags = ["manual"],
    deps = ["@robot_packages"],
)

DATA = {"data": "like:models.robot.hopper.reset"}

[
    jax_to_hlo(
        name = name + "_hlo",
        srcs = [
            "hopper.py",
            "policy.py",
        ],
        data = ["hopper.xml"],
        embed_weights = not weights,
        fn = "models.robot.hopper." + name,
        input_shapes = shapes,
        tags = ["manual"],
        weights = weights,
        deps = ["@robot_packages"],
    )
    for name, shapes, weights in [
        ("reset", {}, {}),
        (
            "act",
            DATA,
            {"params": ":checkpoint"},
        ),
        (
            "step",
            DATA | {"action": "f32[3]"},
            {},
        ),
    ]
]

jax_cc_library(
    name = "hopper",
    class_name = "robot::Hopper",
    programs = {
        "Reset": ":reset_hlo",
        "Act": ":act_hlo",
        "Step": ":step_hlo",
    },
    tags = ["manual"],
)

jax_parity_test(
    name = "hopper_test",
    inputs = {"data": "like:models.robot.hopper.landing"},
    tags = ["manual"],
    target = ":hopper",
)

# A test, so that the floor must hold the robot. `bazel run` shows its output.
cc_test(
    name = "simulate",
    size = "small",
    srcs = ["simulate.cc"],
    args = ["$(rootpath :policy)"],
    data = [":policy"],
    tags = ["manual"],
    deps = [":hopper"],
)
