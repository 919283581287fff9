add_library(clferry_fault_fixture STATIC fixture.c cargo.c)
target_link_libraries(clferry_fault_fixture PUBLIC clferry_test_support ${CMAKE_DL_LIBS})

foreach(name layer recovery choice pressure endurance)
  clferry_add_test(faults_${name} SOURCES ${name}.c LIBRARIES clferry_fault_fixture FAULT_LAYER)
endforeach()
clferry_add_test(faults_command_size SOURCES command_size.c LIBRARIES clferry_fault_fixture
                 FAULT_LAYER LABELS large)

foreach(name sweep_copies sweep_memory)
  clferry_add_test(faults_${name} SOURCES ${name}.c sweep.c scarcity.c
                   LIBRARIES clferry_fault_fixture FAULT_LAYER)
  foreach(symbol malloc calloc realloc aligned_alloc free mmap munmap pthread_create pthread_join)
    target_link_options(test_faults_${name} PRIVATE LINKER:--wrap=${symbol})
  endforeach()
endforeach()
