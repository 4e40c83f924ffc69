cmake_minimum_required(VERSION 3.22)
file(STRINGS include/mycudart/version.h version_line REGEX "define MYCUDART_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(mycudart VERSION ${version} LANGUAGES CXX
  DESCRIPTION "An open drop-in replacement for NVIDIA's CUDA runtime")

# As part of another project, it builds just the runtime.
option(MYCUDART_BUILD_COMMAND "Build the mycudart command" ${PROJECT_IS_TOP_LEVEL})
include(CMakeDependentOption)
cmake_dependent_option(MYCUDART_BUILD_BENCHMARK "Build what `mycudart bench` runs"
  ${PROJECT_IS_TOP_LEVEL} MYCUDART_BUILD_COMMAND OFF)
cmake_dependent_option(MYCUDART_BUILD_TESTS "Build the tests and samples"
  ${PROJECT_IS_TOP_LEVEL} MYCUDART_BUILD_COMMAND OFF)
cmake_dependent_option(MYCUDART_BUILD_RECORDER "Build the library that makes traces" ON
  "NOT MYCUDART_BUILD_COMMAND" ON)
set(MYCUDART_CUDA_INCLUDE "" CACHE STRING "Folders with the CUDA headers, to build without a toolkit")
option(MYCUDART_WERROR "Treat warnings as errors" OFF)
option(MYCUDART_COVERAGE "Count what runs of the layers and the recorder, for scripts/coverage" OFF)
set(MYCUDART_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Options.cmake)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(cmake/WheelHeaders.cmake)
endif()
include(cmake/Dependencies.cmake)
include(cmake/EnumNames.cmake)

add_subdirectory(src)
include(cmake/Runtime.cmake)
include(cmake/Tools.cmake)
if(MYCUDART_BUILD_COMMAND)
  include(cmake/Shim.cmake)
endif()
include(cmake/Notices.cmake)
include(cmake/Packages.cmake)

if(MYCUDART_BUILD_TESTS OR MYCUDART_BUILD_BENCHMARK)
  include(cmake/Nvcc.cmake)
endif()
# What nvcc links cannot take a library that was built with sanitizers.
if(MYCUDART_BUILD_BENCHMARK AND NOT MYCUDART_SANITIZE)
  add_subdirectory(benchmarks)
endif()
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Wheel.cmake)
endif()
if(MYCUDART_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT MYCUDART_SANITIZE)
    add_subdirectory(samples)
  endif()
endif()
