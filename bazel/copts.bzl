"""Compiler flags for the C++ that users link."""

COPTS = ["-std=c++17", "-fno-exceptions", "-Wall", "-Wextra"]
