# What `pip install` builds: the command, and all that it gives a program, for CUDA 12 and 13. The
# layout is that of a prefix. A wheel cannot hold links, so what is preloaded by one is a copy.
# The static runtime is left out, since it would need this compiler's libstdc++.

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
add_dependencies(mycudart_wheel mycudart_cuda12 mycudart_alias mycudart_command mycudart_dryrun_driver mycudart_benchmark)

# Installs a program or a library at that path, without its symbols.
function(mycudart_ship file path)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  install(PROGRAMS ${file} DESTINATION ${folder} RENAME ${name} COMPONENT wheel EXCLUDE_FROM_ALL)
  install(CODE "execute_process(COMMAND \"${CMAKE_STRIP}\" \"\${CMAKE_INSTALL_PREFIX}/${path}\" COMMAND_ERROR_IS_FATAL ANY)"
    COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

function(mycudart_ship_files folder)
  install(FILES ${ARGN} DESTINATION ${folder} COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

# Ships that shared library for the command, and in turn all that it needs beside glibc.
function(mycudart_ship_for_command name)
  find_library(library ${name} NO_CACHE REQUIRED)
  file(REAL_PATH ${library} library)
  execute_process(COMMAND ${CMAKE_READELF} --dynamic ${library} OUTPUT_VARIABLE section COMMAND_ERROR_IS_FATAL ANY)
  install(PROGRAMS ${library} DESTINATION lib/mycudart/command RENAME ${name} COMPONENT wheel EXCLUDE_FROM_ALL)
  unset(library)
  string(REGEX MATCHALL "lib(elf|z|zstd|lzma|bz2)\\.so[.0-9]+" needed "${section}")
  list(REMOVE_ITEM needed ${name})
  foreach(other IN LISTS needed)
    mycudart_ship_for_command(${other})
  endforeach()
endfunction()

mycudart_ship($<TARGET_FILE:mycudart_command> bin/mycudart)
mycudart_ship_for_command(libdw.so.1)
# Unlike a RUNPATH, an RPATH also serves the libraries' own needs.
set_target_properties(mycudart_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib/mycudart/command)
target_link_options(mycudart_command PRIVATE LINKER:--disable-new-dtags)
install(PROGRAMS ${MYCUDART_BIN_DIR}/mycudart-nvcc DESTINATION bin COMPONENT wheel EXCLUDE_FROM_ALL)
foreach(name plugin_ours plugin_nvidia worker_ours worker_nvidia)
  string(REPLACE _ - file ${name})
  string(REGEX REPLACE "^plugin.*" "\\0.so" file ${file})
  mycudart_ship($<TARGET_FILE:mycudart_${name}> lib/mycudart/bench/${file})
  set_target_properties(mycudart_${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endforeach()
set_target_properties(mycudart_command PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
mycudart_ship_files(lib/mycudart/bench ${MYCUDART_LIB_DIR}/mycudart/bench/kernels.fatbin benchmarks/framework_worker.py)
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
  # The linker takes this script for a link.
  file(CONFIGURE OUTPUT ${build}/wheel/libmycudart.so CONTENT "INPUT(../../libmycudart.so.${major})\n")
  mycudart_ship_files(lib/mycudart/cuda${major} ${build}/wheel/libmycudart.so)
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/wheel/lib/libmycudart.so CONTENT "INPUT(libmycudart.so.13)\n")
mycudart_ship_files(lib ${PROJECT_BINARY_DIR}/wheel/lib/libmycudart.so)
install(DIRECTORY include/mycudart DESTINATION include COMPONENT wheel EXCLUDE_FROM_ALL)
mycudart_ship_files(lib/cmake/mycudart cmake/mycudart-config.cmake cmake/mycudart-use.cmake
  ${PROJECT_BINARY_DIR}/mycudart-config-version.cmake)
mycudart_ship_files(lib/pkgconfig ${PROJECT_BINARY_DIR}/mycudart.pc)
mycudart_ship_files(share/doc/mycudart ${PROJECT_BINARY_DIR}/NOTICES)
