#!/usr/bin/env bash
echo "rules_jax has no emulator for this platform, so run $1 on a device." >&2
exit 2
