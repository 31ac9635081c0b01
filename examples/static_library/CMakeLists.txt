# Links a jax_cc_library without Bazel:
#
#   ./bazelw build //models:rollout --output_groups=static_library
#   cmake -S examples/static_library -B /tmp/rollout -DROLLOUT_DIR=$PWD/bazel-bin/models/rollout.static
#   cmake --build /tmp/rollout && /tmp/rollout/main
cmake_minimum_required(VERSION 3.16)
project(rollout C)

add_executable(main main.c)
target_include_directories(main PRIVATE ${ROLLOUT_DIR}/include)
target_link_libraries(main PRIVATE ${ROLLOUT_DIR}/lib/librollout.a stdc++ m)
