# A label that a release documented.
test_suite(
    name = "coverage_test",
    tags = ["manual"],
    tests = ["//tests/conformance:coverage_test"],
)
