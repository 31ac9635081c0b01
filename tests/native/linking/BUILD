load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_import", "cc_library", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_report", "jax_to_hlo")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

# Sharded weights, in a binary and in a plugin.

CHECKPOINT = [
    "checkpoint/model.safetensors.index.json",
    "checkpoint/model-00001-of-00002.safetensors",
    "checkpoint/model-00002-of-00002.safetensors",
]

py_tool(
    name = "write_shards",
    data = [
        "write_shards.py",
        "@test_packages",
    ],
    module = "tests.native.linking.write_shards",
)

genrule(
    name = "shards",
    outs = CHECKPOINT,
    cmd = "$(execpath :write_shards) $(OUTS)",
    tools = [":write_shards"],
)

filegroup(
    name = "sharded",
    srcs = CHECKPOINT,
)

jax_to_hlo(
    name = "layer_hlo",
    srcs = ["functions.py"],
    embed_weights = False,
    fn = "tests.native.linking.functions.layer",
    input_shapes = {"x": "f32[256,256]"},
    weights = {"params": ":sharded"},
)

jax_cc_library(
    name = "layer",
    program = ":layer_hlo",
    threads = 2,
    visibility = ["//tests/native/freestanding:__pkg__"],
)

jax_parity_test(
    name = "layer_test",
    target = ":layer",
)

cc_test(
    name = "reload_test",
    size = "small",
    srcs = ["reload_test.cc"],
    copts = COPTS,
    data = CHECKPOINT,
    deps = [
        ":layer",
        "//cc_consumer/formats",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

cc_binary(
    name = "plugin.so",
    srcs = ["plugin.cc"],
    linkshared = True,
    deps = [":layer"],
)

cc_test(
    name = "unload_test",
    size = "small",
    srcs = ["unload_test.cc"],
    data = CHECKPOINT + [":plugin.so"],
    linkopts = ["-ldl"],
    deps = ["@googletest//:gtest_main"],
)

# A static library whose handler has prebuilt dependencies.

genrule(
    name = "prebuilt",
    outs = [
        "vendor+/libarchive.a",
        "vendor+/libshared.so",
        "vendor+/object.o",
    ],
    cmd = """
        compile() { echo "float $$1(void) { return $$2; }" | gcc -fPIC -xc - "$${@:3}"; }
        cd $(RULEDIR)/vendor+
        compile FromArchive 100 -c -o object.o && ar qcsD libarchive.a object.o
        compile FromSharedLibrary 20 -shared -Wl,-soname,libshared.so -o libshared.so
        compile FromObject 3 -c -o object.o
    """,
)

cc_import(
    name = "archive",
    static_library = "vendor+/libarchive.a",
)

cc_import(
    name = "shared",
    shared_library = "vendor+/libshared.so",
)

cc_library(
    name = "shift",
    srcs = [
        "shift.cc",
        "vendor+/object.o",
    ],
    copts = ["-std=c++17"],
    linkopts = ["-lrt"],
    deps = [
        ":archive",
        ":shared",
        "//cc_consumer:ffi",
    ],
)

jax_to_hlo(
    name = "imported_hlo",
    srcs = ["functions.py"],
    cc_deps = [":shift"],
    custom_calls = {"shift": "Shift"},
    fn = "tests.native.linking.functions.imported",
    input_shapes = {"x": "f32[]"},
    worker = True,
)

jax_report(
    name = "imported_report",
    program = ":imported_hlo",
)

[
    jax_parity_test(
        name = name + "_test",
        target = name,
    )
    for name in [
        "imported",
        "imported_hlo",
    ]
]

jax_cc_library(
    name = "imported",
    program = ":imported_hlo",
)

filegroup(
    name = "imported_static",
    srcs = [":imported"],
    output_group = "static_library",
)

pytest_test(
    name = "static_test",
    data = [
        ":imported_static",
        "//bazel/private/cc:unpack_archives",
    ],
)
