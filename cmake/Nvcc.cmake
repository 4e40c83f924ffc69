# Runs nvcc for the tests, samples and benchmarks, with the flags that a user would type.
find_program(MYCUDART_NVCC nvcc HINTS ${CUDAToolkit_BIN_DIR} REQUIRED)
# conda-forge has links to nvcc, through which it cannot find its own stages.
file(REAL_PATH ${MYCUDART_NVCC} MYCUDART_NVCC)
# It refuses a current clang, and then finds a g++ by itself.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(MYCUDART_CCBIN -ccbin ${CMAKE_CXX_COMPILER})
endif()
# It would look for another processor's headers in a folder of their own, but they are the same.
if(CMAKE_CROSSCOMPILING)
  list(APPEND MYCUDART_CCBIN -isystem ${CUDAToolkit_INCLUDE_DIRS} -isystem ${CUDAToolkit_INCLUDE_DIRS}/cccl)
endif()

# mycudart_nvcc(<output> <source> [<flag>...]) compiles one source file.
function(mycudart_nvcc output source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  if(MYCUDART_WERROR)
    set(warnings -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${MYCUDART_NVCC} ${MYCUDART_CCBIN} -std=c++20 -Xcompiler=-fPIC,-Wall ${warnings}
      -Wno-deprecated-gpu-targets ${ARGN} -MD -MF ${output}.d -o ${output} ${source}
    DEPENDS ${source} DEPFILE ${output}.d VERBATIM)
endfunction()

# mycudart_cuda_sources(<target> <source>... [FLAGS <flag>...]) adds .cu files to a C++ target.
function(mycudart_cuda_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FLAGS)
  foreach(source ${arg_UNPARSED_ARGUMENTS})
    cmake_path(GET source STEM name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.dir/${name}.o)
    mycudart_nvcc(${object} ${source} -c ${arg_FLAGS})
    target_sources(${target} PRIVATE ${object})
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

# NVIDIA's runtime, which the conformance suite and the benchmarks compare ours with.
find_library(MYCUDART_NVIDIA_RUNTIME libcudart.so.${MYCUDART_CUDA_MAJOR}
  HINTS ${CUDAToolkit_LIBRARY_DIR} NO_CMAKE_FIND_ROOT_PATH REQUIRED)
