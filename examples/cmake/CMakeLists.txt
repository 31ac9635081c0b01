# A native library with pip and CMake alone:
#
#   cmake -B build -DRulesJax_DIR="$(jax_to_cc --cmake_dir)"
#   cmake --build build --parallel && build/main
cmake_minimum_required(VERSION 3.23)
project(robot CXX)

find_package(RulesJax REQUIRED)
jax_export(step FN robot.step INPUT_SHAPES "state=f32[4]" "obs=f32[3]")
jax_add_library(controller SHARED CLASS_NAME robot::Controller METHODS Step=step)

add_executable(main main.cc)
target_link_libraries(main PRIVATE controller)

# With -DBUILD_TESTING=ON, `ctest --test-dir build` compares the library with jax.jit.
if(BUILD_TESTING)
  enable_testing()
  jax_add_parity_test(controller_test TARGET controller)
endif()
