"""What depends on the build host."""

load("@rules_jax_host//:host.bzl", _HOST_PLATFORM = "HOST_PLATFORM")
load("//bazel/private:targets.bzl", "PLATFORMS", "XLA_PLATFORM")

visibility("//...")

HOST_PLATFORM = _HOST_PLATFORM

# Whether the pinned g++ and xla_tool run here.
HOST_HAS_XLA = HOST_PLATFORM == XLA_PLATFORM

# The `exec_compatible_with` of an action that runs the pinned Python.
RUNS_PYTHON = [str(Label(each)) for each in PLATFORMS[HOST_PLATFORM]["constraints"]]

# The same for the pinned g++.
RUNS_PINNED_COMPILER = [str(Label(each)) for each in PLATFORMS[XLA_PLATFORM]["constraints"]]
