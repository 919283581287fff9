find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

set(test_bin_dir ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(support_dir ${CMAKE_CURRENT_SOURCE_DIR}/support)

# bin/ carries its own cmocka, so that it can be copied to a machine that has none.
if(EXISTS ${CMOCKA_LIBRARY}.0)
  file(REAL_PATH ${CMOCKA_LIBRARY} cmocka_file)
  configure_file(${cmocka_file} ${test_bin_dir}/libcmocka.so.0 COPYONLY)
endif()

# Tells run-packed which programs to run under the fault layer.
set(fault_layer_list ${test_bin_dir}/fault-layer-tests)
file(WRITE ${fault_layer_list} "")

add_library(clferry_test_support STATIC support/rig.c support/rig_device.c support/rig_random.c)
target_include_directories(clferry_test_support PUBLIC . ${CMOCKA_INCLUDE_DIR})
target_link_libraries(clferry_test_support PUBLIC clferry_internal ${CMOCKA_LIBRARY})

set(sanitizer_environment
    LSAN_OPTIONS=string_prepend:suppressions=${support_dir}/lsan.supp:print_suppressions=0:
    TSAN_OPTIONS=string_prepend:suppressions=${support_dir}/tsan.supp:
    UBSAN_OPTIONS=string_prepend:print_stacktrace=1:)

# Oclgrind reports an error and then exits with 0.
set(oclgrind_errors
    "Oclgrind - OpenCL runtime error" "OCLGRIND FATAL ERROR" "Invalid (read|write) "
    "Unaligned address" "data race at" "Work-group divergence" "Uninitialized (value|address)")

# Builds bin/test_<name>. FAULT_LAYER says that it runs under the fault layer.
function(clferry_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg FAULT_LAYER "" "SOURCES;LIBRARIES;LABELS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} clferry_test_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${test_bin_dir}
                                                BUILD_RPATH $ORIGIN)
  if(arg_FAULT_LAYER)
    add_dependencies(test_${name} clferry_fault_layer)
    file(APPEND ${fault_layer_list} "${name}\n")
  endif()
endfunction()

# Registers a command that runs such a program. The label `oclgrind` marks a test that is quick
# enough for Oclgrind; `large`, one that needs gigabytes.
function(clferry_register_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg FAULT_LAYER "" "COMMAND;SOURCES;LIBRARIES;LABELS")
  set(environment ${sanitizer_environment})
  if(arg_FAULT_LAYER)
    list(APPEND environment OPENCL_LAYERS=set:$<TARGET_FILE:clferry_fault_layer>)
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES
                       TIMEOUT 600
                       SKIP_RETURN_CODE 77
                       LABELS "${arg_LABELS}"
                       ENVIRONMENT_MODIFICATION "${environment}"
                       FAIL_REGULAR_EXPRESSION "${oclgrind_errors}")
endfunction()

# Builds bin/test_<name> and registers it as <name>.
function(clferry_add_test name)
  clferry_add_test_program(${name} ${ARGN})
  clferry_register_test(${name} COMMAND test_${name} ${ARGN})
endfunction()

add_subdirectory(fault_layer)
add_subdirectory(attach)
add_subdirectory(copy)
add_subdirectory(faults)
add_subdirectory(memory)
add_subdirectory(pipeline)

if(CLFERRY_BUILD_COMMAND)
  find_program(CLFERRY_PYTHON python3 HINTS /usr/bin REQUIRED)
  add_subdirectory(boost)

  add_test(NAME cli
           COMMAND ${CLFERRY_PYTHON} -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set(cli_environment CLFERRY=$<TARGET_FILE:clferry_command>
                      CLFERRY_FAULT_LAYER=$<TARGET_FILE:clferry_fault_layer>
                      CLFERRY_BUILD_DIR=${PROJECT_BINARY_DIR})
  set_tests_properties(cli PROPERTIES
                       TIMEOUT 900
                       ENVIRONMENT "${cli_environment}"
                       ENVIRONMENT_MODIFICATION "${sanitizer_environment}")

  add_test(NAME examples
           COMMAND ${CLFERRY_PYTHON} -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/examples)
  set_tests_properties(examples PROPERTIES
                       TIMEOUT 300
                       ENVIRONMENT CLFERRY_EXAMPLES=$<TARGET_FILE_DIR:sharpen_pipeline>
                       ENVIRONMENT_MODIFICATION "${sanitizer_environment}")

  add_test(NAME package
           COMMAND ${CLFERRY_PYTHON} -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/package)
  set_tests_properties(package PROPERTIES LABELS package
                       ENVIRONMENT CLFERRY_BUILD_DIR=${PROJECT_BINARY_DIR})
endif()
