# What `pip install` builds: the command, and all that it gives a program, for CUDA 12 and 13. The
# layout is that of a prefix. A wheel cannot hold links, so what is preloaded by one is a copy.

# The runtime for CUDA 12 is this project again, with other headers.
include(ExternalProject)
set(build_12 ${PROJECT_BINARY_DIR}/cuda12)
set(settings -DMYCUDART_BUILD_COMMAND:BOOL=OFF -DMYCUDART_BUILD_RECORDER:BOOL=OFF)
foreach(variable CMAKE_BUILD_TYPE CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_MAKE_PROGRAM MYCUDART_WERROR)
  list(APPEND settings -D${variable}:STRING=${${variable}})
endforeach()
ExternalProject_Add(mycudart_cuda12 SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${build_12}
  CMAKE_CACHE_ARGS ${settings} "-DMYCUDART_CUDA_INCLUDE:STRING=${MYCUDART_CUDA12_INCLUDE}"
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target mycudart_alias
  BUILD_ALWAYS ON INSTALL_COMMAND "")
add_custom_target(mycudart_wheel)
add_dependencies(mycudart_wheel mycudart_cuda12 mycudart_alias mycudart_command mycudart_dryrun_driver)

# Installs a program or a library at that path, without its symbols.
function(mycudart_ship file path)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  install(PROGRAMS ${file} DESTINATION ${folder} RENAME ${name} COMPONENT wheel EXCLUDE_FROM_ALL)
  install(CODE "execute_process(COMMAND \"${CMAKE_STRIP}\" \"\${CMAKE_INSTALL_PREFIX}/${path}\" COMMAND_ERROR_IS_FATAL ANY)"
    COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

mycudart_ship($<TARGET_FILE:mycudart_command> bin/mycudart)
mycudart_ship($<TARGET_FILE:mycudart_shim_library> lib/mycudart/libmycudart_shim.so)
mycudart_ship($<TARGET_FILE:mycudart_loader_library> lib/mycudart/libmycudart_loader.so)
mycudart_ship($<TARGET_FILE:mycudart_newer_library> lib/mycudart/libmycudart_newer.so)
install(DIRECTORY ${MYCUDART_LIB_DIR}/mycudart/ DESTINATION lib/mycudart COMPONENT wheel EXCLUDE_FROM_ALL
  FILES_MATCHING PATTERN README PATTERN i386 EXCLUDE)
mycudart_ship($<TARGET_FILE:mycudart_trace_library> lib/mycudart/libmycudart_trace.so)
mycudart_ship($<TARGET_FILE:mycudart_dryrun_driver> lib/mycudart/dry-run/libcuda.so.1)
set(majors 12 13)
set(builds ${build_12} ${PROJECT_BINARY_DIR})
foreach(major build IN ZIP_LISTS majors builds)
  mycudart_ship(${build}/lib/libmycudart.so.${major} lib/libmycudart.so.${major})
  mycudart_ship(${build}/lib/libmycudart.so.${major} lib/mycudart/libmycudart_preload.so.${major})
  mycudart_ship(${build}/lib/mycudart/libcudart.so.${major} lib/mycudart/libmycudart_alias.so.${major})
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/NOTICES DESTINATION share/doc/mycudart COMPONENT wheel EXCLUDE_FROM_ALL)
