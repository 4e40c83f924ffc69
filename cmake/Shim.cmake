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
target_link_options(mycudart_shim_library PRIVATE ${MYCUDART_OWN_LIBSTDCXX}
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/shim.map,--gc-sections,-z,nodelete)
set_target_properties(mycudart_shim_library PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart/shim)
add_dependencies(mycudart_shim_library mycudart_trace_library)
install(TARGETS mycudart_shim_library LIBRARY DESTINATION lib/mycudart/shim)

add_dependencies(mycudart_command mycudart_shim_library)

# It is preloaded by a name of our own, which no search can take for the driver.
mycudart_link(mycudart/libmycudart_shim.so shim/libcuda.so.1 common)
