load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")

package(
    default_visibility = ["//visibility:public"],
    # From Bazel 9 on, `includes` are otherwise no system headers, and users would see their warnings.
    features = ["system_include_paths"],
)

TENSORFLOW = "site-packages/tensorflow/"

INCLUDE = TENSORFLOW + "include/"

filegroup(
    name = "headers",
    srcs = ["identity/xla_identity.h"] + glob(
        [INCLUDE + folder + "/**" for folder in [
            "Eigen",
            "absl",
            "external/farmhash_archive",
            "external/highwayhash",
            "google",
            "ml_dtypes",
            "tensorflow/c",
            "tsl",
            "unsupported",
            "xla",
        ]] + [
            INCLUDE + "external/XNNPACK/ynnpack/include/*",
            INCLUDE + "tensorflow/core/platform/ctstring*.h",
        ],
        exclude = ["**/_virtual_includes/**"],
    ),
)

# For tests. The pinned compiler takes the filegroups, so that it needs no C++ toolchain.
cc_library(
    name = "xla",
    defines = [
        "NDEBUG",
        "EIGEN_MAX_ALIGN_BYTES=64",
    ],
    includes = [
        "identity",
        INCLUDE,
        INCLUDE + "external/XNNPACK",
        INCLUDE + "external/farmhash_archive/src",
        INCLUDE + "external/highwayhash",
    ],
    textual_hdrs = [":headers"],
    deps = [
        ":tensorflow_cc",
        ":tensorflow_framework",
    ],
)

# For the test of methods that take Eigen's matrices.
cc_library(
    name = "eigen",
    includes = [INCLUDE],
    textual_hdrs = glob([INCLUDE + "Eigen/**"]),
)

[
    cc_import(
        name = name,
        shared_library = TENSORFLOW + "lib%s.so.2" % name,
    )
    for name in [
        "tensorflow_cc",
        "tensorflow_framework",
    ]
]

filegroup(
    name = "pjrt_headers",
    srcs = glob(["pjrt/**"]),
)

cc_library(
    name = "pjrt",
    hdrs = [":pjrt_headers"],
    includes = ["pjrt"],
)

filegroup(
    name = "shared_libraries",
    srcs = [
        TENSORFLOW + "libtensorflow_cc.so.2",
        TENSORFLOW + "libtensorflow_framework.so.2",
    ],
    data = glob(["notices/tensorflow.*"]),
)
