"""Compiler flags for the runtime, which its build under the sanitizers shares."""

load("//bazel/private/cc:copts.bzl", "COPTS")

visibility("//...")

RUNTIME_COPTS = COPTS + [
    "-O2",
    "-ftree-vectorize",
    "-ffp-contract=fast",
]
