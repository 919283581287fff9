set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

foreach(example send_file sharpen_blocking sharpen_pipeline matrix_panels)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE clferry::clferry)
endforeach()
