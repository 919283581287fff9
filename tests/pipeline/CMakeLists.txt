add_library(clferry_pipeline_fixture STATIC line.c)
target_link_libraries(clferry_pipeline_fixture PUBLIC clferry_test_support)

clferry_add_test(pipeline_quick SOURCES quick.c LIBRARIES clferry_pipeline_fixture LABELS oclgrind)
foreach(name data)
  clferry_add_test(pipeline_${name} SOURCES ${name}.c LIBRARIES clferry_pipeline_fixture)
endforeach()
