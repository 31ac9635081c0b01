"""The object files of a library: its kernels, and its constants."""
