name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
        with:
          name: check
      - run: .ci/run

  extended:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
        with:
          name: extended
      - run: .ci/extended
        env:
          # Ubuntu's apt knows no Debian mirror, from which the Cortex-M4 compiler comes.
          RULES_JAX_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}

  # The other build hosts. They have no `Program`.
  hosts:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
        with:
          name: ${{ matrix.runner }}
      - run: .ci/host

  # The runner's `bazel` is Bazelisk. It runs Bazel's own releases, with the Bazel Central Registry.
  stock-bazel:
    strategy:
      fail-fast: false
      matrix:
        bazel: [7.x, 8.x, 9.x]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/prepare
        with:
          name: stock-${{ matrix.bazel }}
      - run: .ci/examples bazel
