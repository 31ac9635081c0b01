load("//tests/support:pytest.bzl", "pytest_test")

pytest_test(
    name = "costs_test",
    data = [
        "reports.py",
        "//models/bert:small_report",
    ],
)

pytest_test(
    name = "library_lines_test",
    data = ["reports.py"],
)

pytest_test(name = "parser_test")

pytest_test(
    name = "commands_test",
    data = [
        "reports.py",
        ":passes",
        "//models:rollout_gradient_report",
        "//models:rollout_report",
    ],
)

filegroup(
    name = "passes",
    srcs = ["//models:rollout_report"],
    output_group = "passes",
)

# Needs `chromium` on the system, which .ci/run installs.
pytest_test(
    name = "page_test",
    data = [
        "reports.py",
        "@browser_packages",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "intermediates_test",
    data = [
        "//tests/native:accumulate_run",
        "//tests/native:accumulate_xla_run",
    ],
)
