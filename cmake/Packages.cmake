# What lets other builds find an installed copy, and the packages that CPack makes.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(mycudart-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/mycudart-config.cmake cmake/mycudart-use.cmake
  ${PROJECT_BINARY_DIR}/mycudart-config-version.cmake DESTINATION lib/cmake/mycudart)

set(component cuda${MYCUDART_CUDA_MAJOR})
configure_file(cmake/mycudart.pc.in mycudart.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mycudart.pc DESTINATION lib/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/mycudart.pc DESTINATION lib/pkgconfig
  RENAME mycudart-${component}.pc COMPONENT ${component})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
install(FILES README.md CHANGELOG.md CONTRIBUTING.md ${PROJECT_BINARY_DIR}/NOTICES DESTINATION share/doc/mycudart)
install(FILES ${PROJECT_BINARY_DIR}/NOTICES DESTINATION share/doc/mycudart-${component} COMPONENT ${component})
install(DIRECTORY docs DESTINATION share/doc/mycudart)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME mycudart-${PROJECT_VERSION}-${component}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The mycudart project")
set(CPACK_PACKAGE_DESCRIPTION "It runs CUDA programs on the public driver API, and is independent of NVIDIA.")
set(CPACK_STRIP_FILES ON)

# Two .deb files, so that the runtimes of both major versions can be installed at once. Neither
# depends on NVIDIA's packages, whose names differ with where they come from.
string(TOUPPER ${component} COMPONENT)
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc)
string(REGEX MATCH "[0-9.]+" libc "${libc}")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_${COMPONENT}_PACKAGE_NAME mycudart-${component})
set(CPACK_DEBIAN_${COMPONENT}_PACKAGE_DEPENDS "libc6 (>= ${libc})")
set(CPACK_DEBIAN_COMMON_PACKAGE_NAME mycudart)
set(CPACK_DEBIAN_COMMON_PACKAGE_DEPENDS "mycudart-${component} (= ${PROJECT_VERSION}), libdw1, libelf1, libgcc-s1, libstdc++6")
include(CPack)
