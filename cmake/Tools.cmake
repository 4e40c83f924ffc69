# The recorder, the stand-in driver, the loader and the command. Each serves CUDA 12 and 13.

# For everything beside the runtime that reads images or traces.
add_library(mycudart_reader STATIC)
foreach(folder base dl errors symbols ptx image trace journal)
  target_sources(mycudart_reader PRIVATE $<TARGET_OBJECTS:mycudart_${folder}>)
endforeach()
target_link_libraries(mycudart_reader PUBLIC mycudart_headers ${MYCUDART_ZSTD} ${MYCUDART_LZ4} ${MYCUDART_IBERTY}
  Threads::Threads ${CMAKE_DL_LIBS})

if(NOT MYCUDART_BUILD_RECORDER)
  return()
endif()

# lib/mycudart/libmycudart_trace.so
add_library(mycudart_trace_library SHARED $<TARGET_OBJECTS:mycudart_recorder> $<TARGET_OBJECTS:mycudart_driver>)
target_link_libraries(mycudart_trace_library PRIVATE mycudart_reader)
mycudart_self_contained(mycudart_trace_library)
target_link_options(mycudart_trace_library PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/recorder.map,--gc-sections,-z,nodelete)
set_target_properties(mycudart_trace_library PROPERTIES
  OUTPUT_NAME mycudart_trace LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart)
add_dependencies(mycudart mycudart_trace_library)
install(TARGETS mycudart_trace_library LIBRARY DESTINATION lib/mycudart)

if(NOT MYCUDART_BUILD_COMMAND)
  return()
endif()

# For the command and the tests, which also read whole files.
add_library(mycudart_file_reader STATIC ${MYCUDART_FILE_READERS})
target_link_libraries(mycudart_file_reader PUBLIC mycudart_reader ${MYCUDART_ELF})
mycudart_unity(mycudart_file_reader)

# lib/mycudart/dry-run/libcuda.so.1, which is the CPU device too
add_library(mycudart_dryrun_driver SHARED)
target_link_libraries(mycudart_dryrun_driver PRIVATE mycudart_cpu_engine mycudart_cpu_compiler
  mycudart_cpu_instructions mycudart_cpu_checks mycudart_cpu_driver mycudart_reader)
mycudart_self_contained(mycudart_dryrun_driver)
target_link_options(mycudart_dryrun_driver PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/standin.map,--gc-sections,-Bsymbolic,-z,nodelete)
set_target_properties(mycudart_dryrun_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart/dry-run)
install(TARGETS mycudart_dryrun_driver LIBRARY DESTINATION lib/mycudart/dry-run)

# lib/mycudart/libmycudart_loader.so
add_library(mycudart_loader_library SHARED $<TARGET_OBJECTS:mycudart_preload>)
target_link_libraries(mycudart_loader_library PRIVATE mycudart_reader ${CMAKE_DL_LIBS})
mycudart_self_contained(mycudart_loader_library)
target_link_options(mycudart_loader_library PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/loader.map,--gc-sections)
set_target_properties(mycudart_loader_library PROPERTIES
  OUTPUT_NAME mycudart_loader LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart)
install(TARGETS mycudart_loader_library LIBRARY DESTINATION lib/mycudart)

# bin/mycudart
add_executable(mycudart_command)
target_link_libraries(mycudart_command PRIVATE mycudart_subcommands
  mycudart_cli mycudart_bench mycudart_dump mycudart_driver mycudart_file_reader Threads::Threads ${CMAKE_DL_LIBS})
# Loading libstdc++ would take a fifth of the time that `inspect` needs for a small file.
# What it does not use of that would need a newer glibc.
target_link_options(mycudart_command PRIVATE ${MYCUDART_OWN_LIBSTDCXX} LINKER:--gc-sections)
if(NOT MYCUDART_SANITIZE)
  target_link_options(mycudart_command PRIVATE -static-libgcc)
  target_sources(mycudart_command PRIVATE $<TARGET_OBJECTS:mycudart_unwind>)
endif()
set_target_properties(mycudart_command PROPERTIES
  OUTPUT_NAME mycudart RUNTIME_OUTPUT_DIRECTORY ${MYCUDART_BIN_DIR})
add_dependencies(mycudart_command mycudart_loader_library)
install(TARGETS mycudart_command RUNTIME DESTINATION bin)
configure_file(cmake/mycudart-nvcc.sh ${MYCUDART_BIN_DIR}/mycudart-nvcc COPYONLY)
install(PROGRAMS ${MYCUDART_BIN_DIR}/mycudart-nvcc DESTINATION bin)

if(NOT CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  add_custom_command(TARGET mycudart_command POST_BUILD
    COMMAND mycudart_command man-page > ${PROJECT_BINARY_DIR}/mycudart.1 VERBATIM)
  install(FILES ${PROJECT_BINARY_DIR}/mycudart.1 DESTINATION share/man/man1)
endif()
install(FILES cmake/completion.bash DESTINATION share/bash-completion/completions RENAME mycudart)
