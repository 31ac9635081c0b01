# Steps that the scripts share. One step can run in the background, so that every core stays busy.

scratch=$(mktemp -d)
background=

in_background() {
  set -m # The step gets a process group of its own, which can be interrupted as a whole.
  "$@" </dev/null >"$scratch/log" 2>&1 &
  background=$!
  set +m
}

# `bazel run` of a target. Only its build holds Bazel's lock.
in_background_run() {
  ./bazelw run --script_path="$scratch/run" "$1"
  in_background "$scratch/run"
}

# Installs a Debian package, unless the program of the same name is on PATH.
install_from_debian() {
  command -v "$1" && return
  as_root=$([[ $EUID == 0 ]] || echo sudo)
  $as_root apt-get update -qq
  $as_root apt-get install -y -qq --no-install-recommends "$1"
}

# Prints the step's output, and returns its status.
finish_background() {
  local status=0
  wait "$background" || status=$?
  background=
  cat "$scratch/log"
  return "$status"
}

clean_up() {
  if [[ -n $background ]]; then
    kill -INT -- "-$background" 2>/dev/null || true
    finish_background || true
  fi
  rm -rf "$scratch"
  ./bazelw shutdown
}
trap clean_up EXIT
