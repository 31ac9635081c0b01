load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//:build_defs.bzl", "jax_binary_folder", "jax_cc_library", "jax_to_hlo")
load("//tests/support:pytest.bzl", "pytest_test")

FUNCTIONS = [
    "convolution",
    "matmul",
    "mixture",
]

[
    (
        jax_to_hlo(
            name = name + "_hlo",
            srcs = ["functions.py"],
            fn = "tests.native.freestanding.functions." + name,
            input_shapes = {"x": "f32[64,64]"},
            x64 = True,
        ),
        jax_cc_library(
            name = name,
            program = name + "_hlo",
        ),
    )
    for name in FUNCTIONS
]

LIBRARIES = {name: name for name in FUNCTIONS} | {
    # It has two threads, and loads its weights from files.
    "layer": "//tests/native/linking:layer",
}

[
    (
        cc_binary(
            name = name + "_binary",
            srcs = ["layer_main.cc" if name == "layer" else "main.cc"],
            linkopts = ["-Wl,--no-gc-sections"],
            deps = [library],
        ),
        filegroup(
            name = name + "_static",
            srcs = [library],
            output_group = "static_library",
        ),
    )
    for name, library in LIBRARIES.items()
]

pytest_test(
    name = "symbols_test",
    data = [name + "_binary" for name in LIBRARIES] + [
        ":layer_static",
        ":matmul_static",
        "//tests/native:core_objects",
    ],
)

# Only the second of its libraries calls OpenBLAS.
cc_binary(
    name = "both",
    srcs = ["main.cc"],
    deps = [
        ":matmul",
        ":mixture",
    ],
)

SHIPPED = [
    "both",
    "matmul_run",
    "mixture_run",
]

[
    jax_binary_folder(
        name = name + "_folder",
        binary = name,
    )
    for name in SHIPPED
]

pytest_test(
    name = "folders_test",
    data = ["functions.py"] + [name + "_folder" for name in SHIPPED],
)
