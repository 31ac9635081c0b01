#!/usr/bin/env bash
# Rewrites each NAME.lock from NAME.in, and conda's locks from pins.json. Arguments, such as
# --upgrade, go to `uv pip compile`.
set -euo pipefail
cd "$(dirname "$0")"
python3 -B ../bootstrap/conda_programs.py --lock
python_prefix=$(python3 -B ../bootstrap/conda_programs.py python)

compile() {
  local name=$1
  shift
  "$python_prefix/bin/uv" pip compile --quiet --python "$python_prefix/bin/python3" \
    --generate-hashes --no-header --no-annotate "$name.in" --output-file "$name.lock" "$@"
}

for name in bootstrap buildgrid cuda_plugin jax lint uv zig; do
  compile "$name" "$@"
done
for name in jax_newest jax_oldest jaxlib native; do
  compile "$name" --no-deps "$@"
done
compile jaxlib_dependencies --no-deps --constraint jax.lock --constraint native.lock "$@"

# The other locks go on the import path beside jax.lock, so they leave its packages out.
# TensorFlow asks for libclang, which it never imports here.
mapfile -t left_out < <(sed -n 's/^\([a-z0-9-]*\)==.*/--no-emit-package=\1/p' jax.lock)
for name in blackjax browser fuzz gpt2 llama_cpp minilm networks ode peers plugin robot test xla; do
  compile "$name" --constraint jax.lock "${left_out[@]}" --no-emit-package=libclang "$@"
done
compile tensorflow_arm --constraint jax.lock "${left_out[@]}" --no-emit-package=libclang \
  --python-platform aarch64-manylinux_2_28 "$@"
