#!/usr/bin/env bash
# release.sh [DIRECTORY]: writes the release archive of HEAD there, and prints how to depend on it.
set -euo pipefail
directory=$(realpath "${1:-.}")
cd "$(dirname "$0")/.."
name=rules_jax-$(git show HEAD:MODULE.bazel | sed -n 's/^    version = "\(.*\)",$/\1/p')
archive=$directory/$name.tar.gz

mkdir -p "$directory"
git archive --format=tar.gz --prefix="$name/" --output="$archive" HEAD
integrity=sha256-$(python3 -c '
import base64, hashlib, sys
print(base64.b64encode(hashlib.sha256(sys.stdin.buffer.read()).digest()).decode())' <"$archive")

cat <<EOF
bazel_dep(name = "rules_jax")
archive_override(
    module_name = "rules_jax",
    integrity = "$integrity",
    strip_prefix = "$name",
    urls = ["file://$archive"],
)
EOF
