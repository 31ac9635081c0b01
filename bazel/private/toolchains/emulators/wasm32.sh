#!/usr/bin/env bash
exec "$INSTALLATION/bin/node" --no-warnings "${0%/*}/wasi.cjs" "$@"
