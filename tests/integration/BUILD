load("//bazel/private/python:py_tool.bzl", "py_tool")

[
    py_tool(
        name = name,
        arguments = [
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "--confcutdir=tests/integration",
            path,
        ],
        data = glob(["*.py"]) + [
            ":bgd",
            ":bot",
            "//cc_consumer:hlo_runner",
            "//models:cartpole.py",
            "@test_packages",
        ],
        hermetic = False,
        module = "pytest",
    )
    for name, path in {
        "integration": "tests/integration",
        "remote_execution": "tests/integration/remote_execution.py",
    }.items()
]

[
    py_tool(
        name = name,
        data = [
            name + ".py",
            "@buildgrid_packages",
        ],
        module = "tests.integration." + name,
    )
    for name in [
        "bgd",
        "bot",
    ]
]
