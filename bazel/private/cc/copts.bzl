"""Compiler flags for the C++ that users link."""

visibility("//...")

# dlclose never unloads a shared library that defines one of GCC's unique symbols, and the standard
# library's templates bring some. Clang makes none, and refuses the flag.
UNLOADABLE = select({
    Label("//bazel/private/cc:gcc"): ["-fno-gnu-unique"],
    "//conditions:default": [],
})

COPTS = ["-std=c++17", "-fno-exceptions", "-Wall", "-Wextra"] + UNLOADABLE
