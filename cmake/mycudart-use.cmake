# What a project gets from find_package(mycudart), FetchContent and add_subdirectory alike.

# With NVIDIA's runtime, CMake also drops this from the link. Dynamic parallelism needs it.
find_library(MYCUDART_CUDADEVRT cudadevrt HINTS "${CUDAToolkit_LIBRARY_DIR}")
mark_as_advanced(MYCUDART_CUDADEVRT)

# mycudart_use(<target> [STATIC]) links a target to mycudart in place of NVIDIA's runtime. Call it
# after the target's own target_link_libraries.
function(mycudart_use target)
  cmake_parse_arguments(PARSE_ARGV 1 arg STATIC "" "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "mycudart_use takes one target and perhaps STATIC, not ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(runtime mycudart::mycudart)
  if(arg_STATIC)
    set(runtime mycudart::static)
  endif()
  set(added ${runtime})
  if(MYCUDART_CUDADEVRT)
    list(PREPEND added "${MYCUDART_CUDADEVRT}")
  endif()

  # Not target_link_libraries, whose form would have to match the project's own calls.
  set_property(TARGET ${target} PROPERTY CUDA_RUNTIME_LIBRARY None)
  get_target_property(type ${target} TYPE)
  foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    get_property(libraries TARGET ${target} PROPERTY ${property})
    list(TRANSFORM libraries REPLACE "^(\\$<LINK_ONLY:)?(CUDA::)?cudart(_static)?>?$" "${runtime}")
    if(property STREQUAL "LINK_LIBRARIES" OR type MATCHES "STATIC|OBJECT")
      list(APPEND libraries ${added})
    endif()
    set_property(TARGET ${target} PROPERTY ${property} ${libraries})
  endforeach()
endfunction()

# Defines mycudart::static.
function(mycudart_import_static archive headers)
  add_library(mycudart::static STATIC IMPORTED ${ARGN})
  set_target_properties(mycudart::static PROPERTIES
    IMPORTED_LOCATION "${archive}"
    INTERFACE_INCLUDE_DIRECTORIES "${headers};${CUDAToolkit_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "stdc++;m;pthread;${CMAKE_DL_LIBS}")
endfunction()
