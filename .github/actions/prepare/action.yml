name: Prepare
description: Restores the caches, and sets the runner up for Bazel.

inputs:
  name:
    description: The name of this job's cache of Bazel's results.
    required: true

runs:
  using: composite
  steps:
    - name: Restore the pinned tools and wheels
      uses: actions/cache@v5
      with:
        path: |
          ~/.cache/rules_jax
          ~/.cache/uv
        key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('.bazelversion', 'bazel/bootstrap/pins.json', 'bazel/locks/*.lock') }}

    - name: Restore Bazel's results
      uses: actions/cache@v5
      with:
        path: ~/.cache/bazel-disk
        key: bazel-${{ inputs.name }}-${{ github.sha }}
        restore-keys: bazel-${{ inputs.name }}-

    - name: Set Bazel up
      shell: bash
      run: |
        # Ubuntu otherwise denies the namespaces of Bazel's sandbox.
        if [[ $RUNNER_OS == Linux ]]; then sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; fi
        {
          echo "build --disk_cache=$HOME/.cache/bazel-disk"
          echo "build --experimental_disk_cache_gc_max_size=2G"
        } > user.bazelrc
