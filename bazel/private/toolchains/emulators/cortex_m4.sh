#!/usr/bin/env bash
if ! command -v qemu-system-arm >/dev/null; then
  echo 'Running a Cortex-M4 binary needs qemu-system-arm on PATH (on Debian: apt install qemu-system-arm).' >&2
  exit 127
fi

# qemu would run any other file as raw machine code.
if [[ $(od -An -j18 -N2 -tx2 "$1") != ' 0028' ]]; then
  echo "$1 is not an ELF executable for 32-bit Arm." >&2
  exit 126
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
