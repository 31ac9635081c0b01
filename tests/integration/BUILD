load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "PYTEST_FLAGS")

[
    py_tool(
        name = name,
        arguments = PYTEST_FLAGS + ["--confcutdir=tests/integration"] + selection,
        data = glob(["*.py"]) + [
            ":bgd",
            ":bot",
            "//cc_consumer:hlo_runner",
            "//models:cartpole.py",
            "//tests/support:marks.py",
            "//tests/support:progress.py",
            "@clang",
            "@test_packages",
        ],
        hermetic = False,
        module = "pytest",
        tags = ["manual"],
    )
    for name, selection in {
        "extended": [
            "tests/integration",
            "-m",
            "extended",
        ],
        "integration": [
            "tests/integration",
            "-m",
            "not extended",
        ],
        "remote_execution": ["tests/integration/remote_execution.py"],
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
        tags = ["manual"],
    )
    for name in [
        "bgd",
        "bot",
    ]
]
