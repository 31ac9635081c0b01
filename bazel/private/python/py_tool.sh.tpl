#!/usr/bin/env bash
# Runs a module with the pinned Python and packages. Written by py_tool.bzl.
set -euo pipefail

if %{in_execroot}; then
  runfiles=$PWD
else
  runfiles=$0.runfiles
  [[ -d $runfiles ]] || runfiles=${RUNFILES_DIR:-${TEST_SRCDIR:?cannot find the runfiles of $0}}
  [[ $runfiles == /* ]] || runfiles=$PWD/$runfiles
fi

# On a remote machine, Bazel 7 leaves the directories among the runfiles in the execution root.
installed=$runfiles
[[ -e $installed/%{python} ]] || installed=${runfiles%/bazel-out/*}/external

python_path=$runfiles/%{repository}
for directory in %{packages}; do
  python_path+=:$installed/$directory
done

environment=(JAX_PLATFORMS=cpu)
if %{hermetic}; then
  # Nothing of the caller's environment may change a program. OpenBLAS needs its two variables to
  # be right on the machines that set them.
  environment=(-i PATH=/usr/bin:/bin LC_ALL=C.UTF-8 TZ=UTC PYTHONHASHSEED=0 OPENBLAS_NUM_THREADS=1
    "${environment[@]}")
  for name in TMPDIR OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; do
    if [[ -n ${!name+set} ]]; then environment+=("$name=${!name}"); fi
  done
  # Arrays that are computed on import differ in their last bits between instruction sets.
  if grep -qsw avx2 /proc/cpuinfo; then
    environment+=(XLA_FLAGS=--xla_cpu_max_isa=AVX2 NPY_ENABLE_CPU_FEATURES=X86_V3)
  elif grep -qsw asimd /proc/cpuinfo; then
    environment+=(XLA_FLAGS=--xla_cpu_max_isa=NEON)
  fi
fi

exec env "${environment[@]}" PYTHONPATH="$python_path" RUNFILES_DIR="$runfiles" \
  "$installed"/%{python} -B -P -S -m %{module} %{arguments} "$@"
