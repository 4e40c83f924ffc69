# lib/mycudart/shim/libcuda.so.1. It has a folder to itself, which is on no search path.

# It exports every function that the toolkit's headers declare, in each of its versions and forms.
set(names "")
foreach(definition __CUDA_API_VERSION_INTERNAL CUDA_API_PER_THREAD_DEFAULT_STREAM CUDA_ENABLE_DEPRECATED)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE options)
  foreach(header cuda.h cudaEGL.h cudaGL.h cudaProfiler.h vdpau/vdpau.h cudaVDPAU.h)
    list(APPEND options -include ${header})
  endforeach()
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -P -x c++ /dev/null -D${definition} ${options}
    -I${PROJECT_SOURCE_DIR}/src/driver/interop
    OUTPUT_VARIABLE declarations COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "CUresult[ \n]+cu[A-Z][A-Za-z0-9_]*[ \n]*\\([^)]*" found "${declarations}")
  foreach(declaration IN LISTS found)
    string(REGEX MATCH "cu[A-Z][A-Za-z0-9_]*" name "${declaration}")
    list(APPEND names ${name})
    # The place of its first stream among its arguments.
    if(declaration MATCHES "[(, \n]CUstream +[a-zA-Z]")
      string(REGEX REPLACE "CUstream +[a-zA-Z].*" "" before "${declaration}")
      string(REGEX MATCHALL "," commas "${before}")
      list(LENGTH commas stream_of_${name})
    endif()
  endforeach()
endforeach()
# The driver also exports these, which no header declares.
list(APPEND names cuEGLApiInit cuMemGetAttribute cuMemGetAttribute_v2)
list(REMOVE_DUPLICATES names)
list(SORT names)
set(lines "")
foreach(name IN LISTS names)
  string(APPEND lines "EXPORT(${name}, ${stream_of_${name}})\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/shim_exports.inc CONTENT "${lines}")

add_library(mycudart_shim_library SHARED
  $<TARGET_OBJECTS:mycudart_shim> $<TARGET_OBJECTS:mycudart_layers> $<TARGET_OBJECTS:mycudart_driver>)
target_link_libraries(mycudart_shim_library PRIVATE mycudart_reader Threads::Threads ${CMAKE_DL_LIBS})
mycudart_self_contained(mycudart_shim_library)
target_link_options(mycudart_shim_library PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/shim.map,--gc-sections,-z,nodelete)
set_target_properties(mycudart_shim_library PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart/shim)
add_dependencies(mycudart_shim_library mycudart_trace_library)
install(TARGETS mycudart_shim_library LIBRARY DESTINATION lib/mycudart/shim)

add_dependencies(mycudart_command mycudart_shim_library)

# It is preloaded by a name of our own, which no search can take for the driver.
mycudart_link(mycudart/libmycudart_shim.so shim/libcuda.so.1 common)

# lib/mycudart/libmycudart_newer.so. The command renames its symbols, and can rebuild only this kind of table.
add_library(mycudart_newer_library SHARED $<TARGET_OBJECTS:mycudart_newer>)
target_link_options(mycudart_newer_library PRIVATE -nostdlib LINKER:--hash-style=sysv)
set_target_properties(mycudart_newer_library PROPERTIES
  OUTPUT_NAME mycudart_newer LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart)
install(TARGETS mycudart_newer_library LIBRARY DESTINATION lib/mycudart)
add_dependencies(mycudart_command mycudart_newer_library)

# What keeps our preloads from programs that cannot load them. src/cli/run/preload_path.h explains it.
foreach(folder for- for-aarch64 for-x86_64 for-haswell for-xeon_phi i386/for-i686)
  file(CONFIGURE OUTPUT ${MYCUDART_LIB_DIR}/mycudart/${folder}/README
    CONTENT "The paths of mycudart's preloaded libraries lead through this folder.\n")
  install(FILES ${MYCUDART_LIB_DIR}/mycudart/${folder}/README DESTINATION lib/mycudart/${folder})
endforeach()
if(NOT SKBUILD AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(empty ${MYCUDART_LIB_DIR}/mycudart/i386/libempty.so)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -m32 -shared -nostdlib -s -x c++ /dev/null -o ${empty}
    COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${empty} DESTINATION lib/mycudart/i386)
  mycudart_link(mycudart/for-i686 i386/for-i686 common)
  foreach(name preload.so.12 preload.so.13 alias.so.12 alias.so.13 loader.so shim.so)
    mycudart_link(mycudart/i386/libmycudart_${name} libempty.so common)
  endforeach()
endif()
