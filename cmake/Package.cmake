# Installs the library, with pkg-config and CMake files that still work after the tree is moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/clferry)
install(TARGETS clferry EXPORT clferry-targets)
install(DIRECTORY include/clferry TYPE INCLUDE)
install(EXPORT clferry-targets NAMESPACE clferry:: DESTINATION ${package_dir})
write_basic_package_version_file(clferry-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/clferry-config.cmake ${PROJECT_BINARY_DIR}/clferry-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/clferry.pc.in clferry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/clferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)
