# The registry builds these before it accepts a version. The machines need Python 3.10 or later.
matrix:
  platform: [ubuntu2204, ubuntu2404]
  bazel: [7.x, 8.x, 9.x]
tasks:
  verify_targets:
    name: Build the public targets
    platform: ${{ platform }}
    bazel: ${{ bazel }}
    build_flags: ["--cxxopt=-std=c++17"]
    build_targets:
      - "@rules_jax//cc_consumer:example"
      - "@rules_jax//cc_consumer:hlo_runner"

bcr_test_module:
  module_path: examples/quickstart
  matrix:
    platform: [ubuntu2204, ubuntu2404]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    quickstart:
      name: Build and test the quickstart
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      build_targets: ["//..."]
      test_targets: ["//..."]
