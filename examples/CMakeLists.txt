set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

add_executable(send_file send_file.c)
target_link_libraries(send_file PRIVATE clferry::clferry)
