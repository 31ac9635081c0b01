"""Compiles the microkernels for one instruction set."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private:targets.bzl", "TARGETS")
load(":copts.bzl", "RUNTIME_COPTS")

visibility("//...")

# By the C++ namespace of their microkernels. The portable ones run on any processor.
INSTRUCTION_SETS = {target["microkernels"]: target for target in TARGETS.values()} | {
    "portable": {"copts": [], "cpu": "", "panel_bytes": 32, "vector_bytes": 16},
}

def _platforms(instruction_set):
    return [
        target["platform"]
        for target in TARGETS.values()
        if instruction_set in (target["microkernels"], "portable")
    ]

def instruction_sets_of(platform):
    return [name for name in INSTRUCTION_SETS if platform in _platforms(name)]

def microkernel_library(name, instruction_set, copts = [], **kwargs):
    """Makes an archive with one object for each microkernel. It is empty on other platforms.

    Args:
      name: The library.
      instruction_set: A key of INSTRUCTION_SETS.
      copts: More flags for the compiler.
      **kwargs: More attributes of the cc_library.
    """
    description = INSTRUCTION_SETS[instruction_set]
    sources = {Label("//bazel/private/platforms:" + platform): [Label(":microkernel_sources")] for platform in _platforms(instruction_set)}
    cc_library(
        name = name,
        srcs = select(sources | {"//conditions:default": []}),
        copts = RUNTIME_COPTS + description["copts"] + copts,
        linkstatic = True,
        local_defines = [
            "RJ_MICROKERNELS=" + instruction_set,
            "RJ_PANEL_BYTES=%d" % description["panel_bytes"],
            "RJ_VECTOR_BYTES=%d" % description["vector_bytes"],
        ] + (["RJ_PORTABLE"] if instruction_set == "portable" else []),
        deps = [Label(":kernel_headers")],
        **kwargs
    )
