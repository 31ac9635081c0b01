"""The plan: what a native library does, as typed steps over typed buffers."""
