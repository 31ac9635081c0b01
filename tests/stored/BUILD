load("//:build_defs.bzl", "jax_report", "jax_to_ir")
load("//tests/support:pytest.bzl", "pytest_test")

# What //tools:move_pins copies into a new folder here.
[
    jax_to_ir(
        name = format.lower(),
        srcs = ["model.py"],
        fn = "tests.stored.model.fn",
        format = format,
        input_shapes = {
            "x": "f32[2,2]",
            "n": "s32[]",
        },
    )
    for format in [
        "HLO",
        "STABLEHLO",
        "TF",
    ]
]

jax_report(
    name = "report",
    program = ":hlo",
)

filegroup(
    name = "current",
    srcs = [
        "hlo.json",
        "hlo.pb",
        "hlo.txt",
        "report.json",
        "stablehlo.mlir",
        "stablehlo.mlirbc",
        "tf.pb",
        "tf.txt",
    ],
    visibility = ["//tools:__pkg__"],
)

filegroup(
    name = "artifacts",
    srcs = glob(["format*/*"]) + ["jax_export_0.11.2.bin"],
    visibility = ["//tests:__subpackages__"],
)

pytest_test(
    name = "stored_test",
    data = [
        "model.py",
        "profile_format1.json",
        "values_format1.json",
        ":artifacts",
        ":hlo.json",
        ":report.json",
    ],
)

exports_files(
    ["profile_format1.json"],
    visibility = ["//tests/native:__pkg__"],
)
