#!/usr/bin/env bash
# qemu would fail without a word.
if [[ $(od -An -j18 -N2 -tx2 "$1") != ' 00b7' ]]; then
  echo "$1 is not an aarch64 executable. A parity test needs no --run_under." >&2
  exit 126
fi

# The sysroot is glibc 2.28, so a binary that needs a newer one fails to load here.
exec "$INSTALLATION/bin/qemu-execve-aarch64" -L "$INSTALLATION/aarch64-conda-linux-gnu/sysroot" "$@"
