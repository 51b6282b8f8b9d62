# The same layout serves a system prefix and the wheel, where the prefix is the Python package.
include(CMakePackageConfigHelpers)

if(SKBUILD)
  set(model_directory .)
else()
  set(model_directory share/carshape)
  install(FILES ${carshape_MODEL} DESTINATION ${model_directory})
endif()

install(TARGETS carshape EXPORT carshape ARCHIVE DESTINATION lib)
install(DIRECTORY cpp/include/ DESTINATION include)
install(EXPORT carshape NAMESPACE carshape:: FILE carshape-targets.cmake DESTINATION lib/cmake/carshape)
configure_package_config_file(cmake/carshape-config.cmake.in carshape-config.cmake
                              INSTALL_DESTINATION lib/cmake/carshape)
write_basic_package_version_file(carshape-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/carshape-config.cmake ${PROJECT_BINARY_DIR}/carshape-config-version.cmake
        DESTINATION lib/cmake/carshape)
