# Statically where possible, so that the installed tree runs on machines without it.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)

sources_of(command_sources ../advise ../report .)
add_executable(clferry_command ${command_sources})
target_include_directories(clferry_command PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(clferry_command PRIVATE clferry_measure ${JANSSON_LIBRARY})
set_target_properties(clferry_command PROPERTIES OUTPUT_NAME clferry
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS clferry_command)
