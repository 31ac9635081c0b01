#!/usr/bin/env bash
if ! command -v qemu-system-arm >/dev/null; then
  echo 'Running a Cortex-M4 binary needs qemu-system-arm on PATH (on Debian: apt install qemu-system-arm).' >&2
  exit 127
fi

# qemu splits its option at commas, and joins the arguments with spaces. The start-up code in
# //bazel/emulator/mps2_an386 splits them again, and removes these backslashes.
semihosting=enable=on,target=native
for argument in "$@"; do
  argument=${argument//\\/\\\\}
  argument=${argument// /\\ }
  semihosting+=,arg=${argument//,/,,}
done
exec qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none \
  -semihosting-config "$semihosting" -kernel "$1"
