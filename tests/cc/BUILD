# A label that a release documented.
alias(
    name = "soak",
    testonly = True,
    actual = "//tests/program:soak",
    tags = ["manual"],
)
