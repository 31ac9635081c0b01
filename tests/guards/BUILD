load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

pytest_test(
    name = "guards_test",
    data = ["faults.py"],
    tags = ["manual"],
)
