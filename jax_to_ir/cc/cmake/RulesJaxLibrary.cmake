# Declares the library in a folder that jax_to_cc writes. `type` is STATIC, SHARED or empty.
#
# It reads these variables, whose paths are relative to the folder:
#   rules_jax_headers, rules_jax_sources  The runtime's public headers, and its sources.
#   rules_jax_flags_SET                   The compiler's flags for microkernels/SET.
function(rules_jax_library name type folder)
  set(headers ${name}.h ${rules_jax_headers})
  set(objects ${name}.data.o ${name}.kernels.o)
  set(sources ${rules_jax_sources})
  foreach(paths headers objects sources)
    list(TRANSFORM ${paths} PREPEND "${folder}/")
  endforeach()
  add_library(${name} ${type} "${folder}/${name}.cc" ${objects} ${sources})
  target_sources(${name} PUBLIC FILE_SET HEADERS BASE_DIRS "${folder}" FILES ${headers})
  # nlohmann/json and Boost are there, if it loads weights.
  target_include_directories(${name} SYSTEM PRIVATE "${folder}/include")
  target_compile_features(${name} PUBLIC cxx_std_17)
  set_target_properties(${name} PROPERTIES CXX_EXTENSIONS OFF UNITY_BUILD OFF)
  if(NOT CMAKE_SYSTEM_NAME MATCHES "Generic|WASI")
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_libraries(${name} PRIVATE m pthread)
  endif()

  # These come after the user's flags, so no build type or -Ofast changes the results.
  target_compile_options(${name} PRIVATE -O2 -fno-fast-math -fno-exceptions
    "$<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique;-fno-allow-store-data-races;-fno-cx-limited-range>")
  set_property(SOURCE "${folder}/${name}.cc" APPEND PROPERTY COMPILE_OPTIONS -O1 -fexceptions)
  foreach(path IN LISTS rules_jax_sources)
    if(path MATCHES "kernels/")
      set_property(SOURCE "${folder}/${path}" APPEND PROPERTY COMPILE_OPTIONS
        -ftree-vectorize -ffp-contract=fast)
    endif()
    if(path MATCHES "^microkernels/([^/]+)/")
      set_property(SOURCE "${folder}/${path}" APPEND PROPERTY COMPILE_OPTIONS
        ${rules_jax_flags_${CMAKE_MATCH_1}})
    endif()
  endforeach()
endfunction()
