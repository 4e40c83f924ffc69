cmake_minimum_required(VERSION 3.22)
file(STRINGS include/mycudart/version.h version_line REGEX "define MYCUDART_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(mycudart VERSION ${version} LANGUAGES CXX
  DESCRIPTION "An open drop-in replacement for NVIDIA's CUDA runtime")

option(MYCUDART_BUILD_TESTS "Build the tests, samples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MYCUDART_WERROR "Treat warnings as errors" OFF)
set(MYCUDART_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
include(cmake/Libraries.cmake)

if(MYCUDART_BUILD_TESTS)
  include(cmake/Nvcc.cmake)
  enable_testing()
  add_subdirectory(tests)
  # What nvcc links cannot take a library that was built with sanitizers.
  if(NOT MYCUDART_SANITIZE)
    add_subdirectory(samples)
    add_subdirectory(benchmarks)
  endif()
endif()
