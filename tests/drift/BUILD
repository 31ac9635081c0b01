load(":drift.bzl", "drift_tests")

drift_tests(name = "drift")
