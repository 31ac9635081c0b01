load("@rules_python//python:defs.bzl", "py_library")
load("//:build_defs.bzl", "jax_parity_test", "jax_to_hlo", "jax_to_ir", "jax_to_stablehlo")
load("//tests/support:pytest.bzl", "pytest_test")

genrule(
    name = "generate",
    outs = [
        "generated.json",
        "third_party/vendored/generated.py",
    ],
    cmd = "echo '[1000, 2000]' > $(RULEDIR)/generated.json; echo 'OFFSET = 3' > $(RULEDIR)/third_party/vendored/generated.py",
)

py_library(
    name = "vendored",
    srcs = glob(["third_party/**/*.py"]) + ["third_party/vendored/generated.py"],
    imports = ["third_party"],
)

py_library(
    name = "middle",
    srcs = ["middle.py"],
    deps = [":vendored"],
)

py_library(
    name = "functions",
    srcs = ["functions.py"],
    deps = [":middle"],
)

# The positional form of the macro that JAX used to ship.
# buildifier: disable=positional-args
jax_to_ir(
    "libraries",
    [":functions"],
    "tests.rules.functions.from_libraries",
    [("x", "f32[2]")],
    {},
    "HLO",
)

jax_to_stablehlo(
    name = "data",
    srcs = ["functions.py"] + glob(["third_party/**/*.py"]),
    data = [
        "generated.json",
        "table.json",
    ],
    dims = {"n": 2},
    fn = "tests.rules.functions:from_data",
    imports = ["third_party"],
    input_shapes = {"x": "f32[n]"},
    platforms = [
        "cpu",
        "cuda",
    ],
)

jax_to_hlo(
    name = "constants",
    testonly = True,
    srcs = ["functions.py"],
    constants = {
        "text": repr("a \"b\" 'c' $(location :x) $$ $HOME `id` \\ \n;é"),
        "axes": (0,),
        "table": {"row": [
            1.5,
            2,
        ]},
        "flag": True,
        "limit": "inf",
    },
    fn = "tests.rules.functions.from_constants",
    input_shapes = {"x": "f32[2]"},
)

[
    jax_to_hlo(
        name = name,
        srcs = ["functions.py"],
        env = {
            "TEXT": "a \"b\" 'c' $(location :x) $$ $HOME `id` \\ \n\r\t;é…😀 ",
            "EMPTY": "",
        },
        fn = "tests.rules.functions.from_env",
        input_shapes = {"x": "u8[]"},
        worker = name == "env_in_worker",
    )
    for name in [
        "env",
        "env_in_worker",
    ]
]

jax_parity_test(
    name = "env_test",
    target = ":env",
)

jax_to_hlo(
    name = "lookup",
    srcs = ["functions.py"],
    fn = "tests.rules.functions.lookup",
    input_shapes = {
        "x": "f64[3]",
        "ids": "s64[2]",
    },
    x64 = True,
)

genrule(
    name = "ids",
    srcs = [":libraries"],
    outs = ["ids/out.npy"],
    cmd = "$(execpath //cc_consumer:hlo_runner) $(execpath :libraries) 'x=[-0.3,-0.1]' --output_dir=$(RULEDIR)/ids",
    tools = ["//cc_consumer:hlo_runner"],
)

# Seeded inputs would give only NaN, and fail.
jax_parity_test(
    name = "lookup_test",
    atol = 0,
    inputs = {
        "x": [
            11,
            12.5,
            40,
        ],
        "ids": ":ids/out.npy",
    },
    rtol = 1e-14,
    target = ":lookup",
)

jax_parity_test(
    name = "data_test",
    srcs = ["start.py"],
    inputs = {"x": "like:tests.rules.start.position"},
    target = ":data",
    deps = [":middle"],
)

pytest_test(
    name = "rules_test",
    data = [
        ":constants",
        ":data",
        ":env",
        ":env_in_worker",
        ":libraries",
        ":libraries.json",
        ":libraries.txt",
    ],
)

pytest_test(
    name = "parity_test",
    data = ["//jax_to_ir:parity_tool"],
)

pytest_test(
    name = "docs_test",
    data = [
        "//:build_defs.bzl",
        "//:docs/reference.md",
        "//bazel:oldest_and_newest_jax",
        "//bazel/private/rules:sources",
        "//tools:check_links.py",
        "//tools:reference.py",
    ],
)
