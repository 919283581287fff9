set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

add_executable(bench_copy main.c bench.c transfer.c steady.c fresh.c costs.c host_copy.c)
target_link_libraries(bench_copy PRIVATE clferry_measure)

add_executable(bench_plain boost/plain.c bench.c)
target_link_libraries(bench_plain PRIVATE clferry_measure)

# It has no kernel, so one plain call of nvcc serves every GPU. Not part of `all`.
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NVCC)
  set(cuda_copy ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_cuda_copy)
  add_custom_command(OUTPUT ${cuda_copy} DEPENDS cuda_copy.cu
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                     COMMAND ${NVCC} -O2 ${CMAKE_CURRENT_SOURCE_DIR}/cuda_copy.cu -o ${cuda_copy})
endif()
add_custom_target(benchmarks DEPENDS bench_copy bench_plain clferry_command clferry_layer ${cuda_copy})
