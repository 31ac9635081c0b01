name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        script: [run, extended]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Restore the pinned tools and wheels
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/rules_jax
            ~/.cache/uv
          key: tools-${{ hashFiles('.bazelversion', 'bazel/bootstrap/pins.json', 'bazel/locks/*.lock') }}

      - name: Restore Bazel's results
        uses: actions/cache@v4
        with:
          path: ~/.cache/bazel-disk
          key: bazel-${{ matrix.script }}-${{ github.sha }}
          restore-keys: bazel-${{ matrix.script }}-

      - name: Set Bazel up
        run: |
          # Ubuntu otherwise denies the namespaces of Bazel's sandbox.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          {
            echo "build --disk_cache=$HOME/.cache/bazel-disk"
            echo "build --experimental_disk_cache_gc_max_size=2G"
          } > user.bazelrc

      - run: .ci/${{ matrix.script }}
