#!/usr/bin/env bash
# The sysroot is glibc 2.28, so a binary that needs a newer one fails to load here.
exec "$INSTALLATION/bin/qemu-execve-aarch64" -L "$INSTALLATION/aarch64-conda-linux-gnu/sysroot" "$@"
