# A label that a release documented.
test_suite(
    name = "coverage_test",
    tests = ["//tests/conformance:coverage_test"],
)
