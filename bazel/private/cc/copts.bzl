"""Compiler flags for the C++ that users link."""

visibility("//...")

# Bazel puts these after the user's --copt and --cxxopt, so they win.
_ALWAYS = ["-std=c++17", "-fno-fast-math"]

_BY_COMPILER = select({
    Label("//bazel/private/cc:gcc"): [
        # dlclose never unloads a shared library that defines one of GCC's unique symbols, and the
        # standard library's templates bring some.
        "-fno-gnu-unique",
        # What -fno-fast-math leaves of -Ofast.
        "-fno-allow-store-data-races",
        "-fno-cx-limited-range",
    ],
    # Newer versions of Clang warn that -fno-fast-math undoes -Ofast. Older ones lack that warning.
    "//conditions:default": ["-Wno-unknown-warning-option", "-Wno-overriding-complex-range"],
})

COPTS = _ALWAYS + ["-fno-exceptions", "-Wall", "-Wextra"] + _BY_COMPILER

# For what jax_cc_library generates. A later -O undoes all of -Ofast.
GENERATED_COPTS = _ALWAYS + ["-O1"]
