exports_files(
    ["conftest.py"],
    visibility = ["//tests:__subpackages__"],
)

# Labels that a release documented.
[
    test_suite(
        name = name,
        tags = ["manual"],
        tests = ["//tests/%s:%s" % (package, name)],
    )
    for name, package in {
        "cache_test": "program",
        "gpu_test": "program",
        "internals_test": "export",
    }.items()
]
