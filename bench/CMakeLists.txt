set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

add_executable(bench_copy main.c bench.c transfer.c steady.c fresh.c costs.c host_copy.c)
target_link_libraries(bench_copy PRIVATE clferry_measure)

add_executable(bench_plain boost/plain.c bench.c)
target_link_libraries(bench_plain PRIVATE clferry_measure)

add_executable(bench_pipeline bench.c pipeline/main.c pipeline/workload.c pipeline/contenders.c
               pipeline/stream.c pipeline/cuda.c pipeline/threads.c pipeline/frames.c
               pipeline/endurance.c pipeline/counting.c)
target_link_libraries(bench_pipeline PRIVATE clferry_measure)

# CUDA's programs are not part of `all`.
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NVCC)
  # It has no kernel, so one plain call of nvcc serves every GPU.
  set(cuda_copy ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_cuda_copy)
  add_custom_command(OUTPUT ${cuda_copy} DEPENDS cuda_copy.cu
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                     COMMAND ${NVCC} -O2 ${CMAKE_CURRENT_SOURCE_DIR}/cuda_copy.cu -o ${cuda_copy})

  # Machine code for Ampere, Ada and Hopper, and PTX for what comes after. Needs CUDA 11.8.
  set(cuda_pipeline ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_cuda_pipeline)
  add_custom_command(OUTPUT ${cuda_pipeline} DEPENDS pipeline/cuda_pipeline.cu pipeline/stir.h
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                     COMMAND ${NVCC} -O3 -Xcompiler -pthread -gencode arch=compute_80,code=sm_80
                             -gencode arch=compute_90,code=sm_90
                             -gencode arch=compute_90,code=compute_90
                             ${CMAKE_CURRENT_SOURCE_DIR}/pipeline/cuda_pipeline.cu
                             -o ${cuda_pipeline})
endif()
add_custom_target(benchmarks DEPENDS bench_copy bench_plain bench_pipeline clferry_command
                                     clferry_layer ${cuda_copy} ${cuda_pipeline})
