"""Compiles the microkernels for one instruction set."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private:targets.bzl", "TARGETS")
load(":copts.bzl", "RUNTIME_COPTS")

visibility("//...")

# By the C++ namespace of their microkernels. The portable ones run on any processor.
INSTRUCTION_SETS = {target["microkernels"]: target for target in TARGETS.values()} | {
    "portable": {"architecture": "portable", "features": [], "vector_bytes": 16},
}

def microkernel_library(name, instruction_set, copts = [], **kwargs):
    """Makes an archive with one object for each microkernel.

    Args:
      name: The library.
      instruction_set: A key of INSTRUCTION_SETS.
      copts: More flags for the compiler.
      **kwargs: More attributes of the cc_library.
    """
    description = INSTRUCTION_SETS[instruction_set]
    cc_library(
        name = name,
        srcs = [Label(":microkernel_sources")],
        copts = RUNTIME_COPTS + ["-m" + feature for feature in description["features"]] + copts,
        linkstatic = True,
        local_defines = [
            "RJ_MICROKERNELS=" + instruction_set,
            "RJ_VECTOR_BYTES=%d" % description["vector_bytes"],
        ] + (["RJ_PORTABLE"] if description["architecture"] == "portable" else []),
        deps = [Label(":kernel_headers")],
        **kwargs
    )
