# jax_export, jax_add_library and jax_add_parity_test. docs/cmake.md is their reference.
cmake_policy(PUSH)
cmake_policy(VERSION 3.23)
include("${CMAKE_CURRENT_LIST_DIR}/RulesJaxLibrary.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RulesJaxParityTest.cmake")

# This file is in PREFIX/lib/python3.X/site-packages/jax_to_ir/cc/cmake.
foreach(tool jax_to_cc jax_to_ir)
  find_program(RULES_JAX_${tool} ${tool} REQUIRED NO_CMAKE_FIND_ROOT_PATH
    HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../../bin")
endforeach()

# cmake_variables.py writes them.
macro(_rules_jax_set_variables)
  execute_process(COMMAND "${RULES_JAX_jax_to_cc}" ${ARGN}
    OUTPUT_VARIABLE variables COMMAND_ERROR_IS_FATAL ANY)
  cmake_language(EVAL CODE "${variables}")
endmacro()

# Makes a Python dict of items such as "x=f32[3]". `quote` goes around each value but a container.
function(_rules_jax_dict result quote)
  set(text "")
  foreach(item IN LISTS ARGN)
    if(NOT item MATCHES "^([^=]+)=(.*)$")
      message(FATAL_ERROR "RulesJax: write NAME=VALUE, not ${item}")
    endif()
    set(key "${CMAKE_MATCH_1}")
    set(value "${CMAKE_MATCH_2}")
    if(NOT value MATCHES "^[[({]")
      string(REGEX REPLACE "[\\\"]" "\\\\\\0" value "${value}")
      set(value "${quote}${value}${quote}")
    endif()
    string(APPEND text "\"${key}\": ${value}, ")
  endforeach()
  set(${result} "{${text}}" PARENT_SCOPE)
endfunction()

function(jax_export name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EMBED_WEIGHTS;FN;LAPACK;X64"
    "CC_DEPS;CONSTANTS;CONSTRAINTS;CUSTOM_CALLS;DIMS;ENV;IMPORTS;INPUT_SHAPES;WEIGHTS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_FN)
    message(FATAL_ERROR "jax_export(${name}) needs FN, and has no keyword ${arg_UNPARSED_ARGUMENTS}")
  endif()
  _rules_jax_dict(shapes "\"" ${arg_INPUT_SHAPES})
  _rules_jax_dict(constants "\"" ${arg_CONSTANTS})
  _rules_jax_dict(weights "\"" ${arg_WEIGHTS})
  _rules_jax_dict(dims "" ${arg_DIMS})
  _rules_jax_dict(custom_calls "\"" ${arg_CUSTOM_CALLS})
  list(TRANSFORM arg_CONSTRAINTS PREPEND --constraints=)
  list(TRANSFORM arg_ENV PREPEND --env=)
  list(TRANSFORM arg_IMPORTS PREPEND --imports=)
  set(flags "--fn=${arg_FN}" ${arg_CONSTRAINTS} ${arg_ENV} ${arg_IMPORTS} --ir_format=STABLEHLO)
  if(arg_X64)
    list(APPEND flags --x64)
  endif()
  if(arg_LAPACK)
    list(APPEND flags --lapack=${arg_LAPACK})
  endif()
  if(DEFINED arg_EMBED_WEIGHTS AND NOT arg_EMBED_WEIGHTS)
    list(APPEND flags --noembed_weights)
  endif()

  set(file "${CMAKE_CURRENT_BINARY_DIR}/${name}.mlirbc")
  # A parity test reads these too. The file changes only when they do.
  list(JOIN flags "\n" lines)
  string(APPEND lines "\n--input_shapes=${shapes}\n--evaled_constants=${constants}\n"
    "--weights=${weights}\n--dims=${dims}\n--custom_calls=${custom_calls}")
  file(CONFIGURE OUTPUT "${file}.flags" CONTENT "@lines@\n" @ONLY)
  add_custom_command(
    OUTPUT "${file}" "${file}.constants" "${file}.json"
    COMMAND "${CMAKE_COMMAND}" -E env PYTHONDONTWRITEBYTECODE=1 "${RULES_JAX_jax_to_ir}"
      "--flagfile=${file}.flags" "--ir_dest=${file}" "--constants_dest=${file}.constants"
      "--manifest_dest=${file}.json" "--depfile_dest=${file}.d"
    DEPENDS "${RULES_JAX_jax_to_ir}" "${file}.flags"
    DEPFILE "${file}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Exporting ${arg_FN}"
    VERBATIM)
  add_custom_target(${name} DEPENDS "${file}")
  list(TRANSFORM arg_CUSTOM_CALLS REPLACE "^.*=" "")
  set_target_properties(${name} PROPERTIES RULES_JAX_FILE "${file}"
    RULES_JAX_CC_DEPS "${arg_CC_DEPS}" RULES_JAX_HANDLERS "${arg_CUSTOM_CALLS}")
endfunction()

function(_rules_jax_platform result)
  string(TOLOWER "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}" system)
  if(system STREQUAL "linux x86_64")
    set(${result} linux_x86_64 PARENT_SCOPE)
  elseif(system MATCHES "^(linux|android|darwin) (aarch64|arm64)$")
    set(linux linux_aarch64)
    set(android android_arm64)
    set(darwin macos_arm64)
    set(${result} ${${CMAKE_MATCH_1}} PARENT_SCOPE)
  else()
    message(FATAL_ERROR "jax_add_library: there is no default for ${system}, so set TARGET")
  endif()
endfunction()

function(jax_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;STATIC" "CLASS_NAME;CPU;PROFILE;TARGET;THREADS"
    METHODS)
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_METHODS)
    message(FATAL_ERROR
      "jax_add_library(${name}) needs METHODS, and has no keyword ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_CPU)
    set(arg_TARGET ${arg_CPU})
  elseif(NOT arg_TARGET)
    _rules_jax_platform(arg_TARGET)
  endif()
  set(flags --target=${arg_TARGET})
  _rules_jax_set_variables(${flags} --print_possible_sources)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${RULES_JAX_jax_to_cc}")

  set(inputs "${RULES_JAX_jax_to_cc}")
  set(all_cc_deps "")
  foreach(method IN LISTS arg_METHODS)
    string(REGEX MATCH "^([^=]+)=(.+)$" matched "${method}")
    if(NOT matched OR NOT TARGET "${CMAKE_MATCH_2}")
      message(FATAL_ERROR "jax_add_library(${name}): ${method} must be NAME= an earlier jax_export")
    endif()
    get_target_property(file ${CMAKE_MATCH_2} RULES_JAX_FILE)
    get_target_property(cc_deps ${CMAKE_MATCH_2} RULES_JAX_CC_DEPS)
    list(APPEND flags "--method=${CMAKE_MATCH_1}=${file}")
    list(APPEND inputs ${CMAKE_MATCH_2} "${file}" "${file}.constants")
    list(APPEND all_cc_deps ${cc_deps})
  endforeach()
  if(arg_CLASS_NAME)
    list(APPEND flags --class_name=${arg_CLASS_NAME})
  endif()
  if(DEFINED arg_THREADS)
    list(APPEND flags --threads=${arg_THREADS})
  endif()
  if(arg_PROFILE)
    cmake_path(ABSOLUTE_PATH arg_PROFILE)
    list(APPEND flags "--profile=${arg_PROFILE}")
    list(APPEND inputs "${arg_PROFILE}")
  endif()

  # The files keep their times unless they change, so a stamp records that the command has run.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/rules_jax/${name}")
  set(files ${name}.h ${name}.cc ${name}_run.cc ${name}.data.o ${name}.kernels.o
    ${rules_jax_headers} ${rules_jax_sources})
  list(TRANSFORM files PREPEND "${folder}/")
  add_custom_command(
    OUTPUT "${folder}.stamp"
    BYPRODUCTS ${files}
    COMMAND "${RULES_JAX_jax_to_cc}" ${flags} --with_possible_sources "--output_dir=${folder}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}.stamp"
    DEPENDS ${inputs}
    COMMENT "Generating ${name}"
    VERBATIM)
  add_custom_target(${name}.generate DEPENDS "${folder}.stamp")
  set(type "")
  if(arg_SHARED)
    set(type SHARED)
  elseif(arg_STATIC)
    set(type STATIC)
  endif()
  rules_jax_library(${name} "${type}" "${folder}")
  add_dependencies(${name} ${name}.generate)
  target_link_libraries(${name} PRIVATE ${all_cc_deps})
  set_target_properties(${name} PROPERTIES RULES_JAX_FOLDER "${folder}"
    RULES_JAX_METHODS "${arg_METHODS}" RULES_JAX_TARGET ${arg_TARGET})
  if(NOT TARGET RulesJax::ffi)
    add_library(RulesJax::ffi INTERFACE IMPORTED GLOBAL)
    target_include_directories(RulesJax::ffi INTERFACE "${rules_jax_ffi_directory}")
    target_compile_features(RulesJax::ffi INTERFACE cxx_std_17)
  endif()
endfunction()

cmake_policy(POP)
