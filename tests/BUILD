exports_files(
    ["conftest.py"],
    visibility = ["//tests:__subpackages__"],
)

# What .ci/run tests besides `//...`: the slow tests, and those that need clang or a build with
# sanitizers. Each has the tag `manual`.
test_suite(
    name = "slow",
    tags = ["manual"],
    tests = [
        "//models/gpt2:distilgpt2_test",
        "//tests/conformance:sample_test",
        "//tests/differential:long_sums_test",
        "//tests/differential:sample_test",
        "//tests/export:error_if_test",
        "//tests/export:orbax_parity_test",
        "//tests/guards:guards_test",
        "//tests/native:attention_test",
        "//tests/native:batches_test",
        "//tests/native:fusion_test",
        "//tests/native:gradients_test",
        "//tests/native:header_test",
        "//tests/native:large_arrays_test",
        "//tests/native:least_squares_test",
        "//tests/native:linear_algebra_test",
        "//tests/native:matmul_test",
        "//tests/native:operations_test",
        "//tests/native:routes_test",
        "//tests/native:spectral_test",
        "//tests/native:spellings_test",
        "//tests/native:stacks_test",
        "//tests/native:straight_line_test",
        "//tests/program:dtypes_test",
        "//tests/program:linalg_test",
        "//tests/symbolic:cases_test",
        "//tests/targets:operations_test",
    ],
)

# What .ci/extended tests: the rest of the longest sweeps, of which .ci/run tests a sample, and what
# cannot change a number.
test_suite(
    name = "extended",
    tags = ["manual"],
    tests = [
        "//models/bert:any_size_test",
        "//models/llama:chat_test",
        "//models/networks:other_formats",
        "//models/ode:fit",
        "//models/ode:predators_test",
        "//models/potential:potential_test",
        "//models/robot:hopper_test",
        "//models/robot:simulate",
        "//models/tf_function:classifier_test",
        "//models/tf_function:predict_test",
        "//tests/classes:swap_test",
        "//tests/compilers:matrix_test",
        "//tests/compilers:ofast_test",
        "//tests/compilers:wasm_runner_test",
        "//tests/conformance:coverage_test",
        "//tests/conformance:random_programs_extended_test",
        "//tests/conformance:sample_extended_test",
        "//tests/export:cli_test",
        "//tests/export:full_disk_test",
        "//tests/export:orbax_test",
        "//tests/export:signals_test",
        "//tests/export:tf_function_test",
        "//tests/native:least_squares_extended_test",
        "//tests/native:spectral_extended_test",
        "//tests/program:linalg_extended_test",
        "//tests/program:serving_asan_test",
        "//tests/program:serving_tsan_test",
        "//tests/symbolic:cases_extended_test",
        "//tests/symbolic:xla_cloud_test",
        "//tests/targets:harnesses_test",
        "//tests/targets:operations_extended_test",
        "//tests/toolchains:emulators_extended_test",
        "//tests/toolchains:emulators_test",
        "//tests/toolchains:firmware_test",
        "//tests/toolchains:web_test",
    ],
)

# Labels that a release documented.
[
    test_suite(
        name = name,
        tags = ["manual"],
        tests = ["//tests/%s:%s" % (package, name)],
    )
    for name, package in {
        "cache_test": "program",
        "gpu_test": "program",
        "internals_test": "export",
    }.items()
]
