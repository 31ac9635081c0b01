#!/usr/bin/env bash
# The build host needs no emulator.
exec "$@"
