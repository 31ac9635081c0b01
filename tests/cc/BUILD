# A label that a release documented.
alias(
    name = "soak",
    actual = "//tests/program:soak",
    tags = ["manual"],
)
