# What mycudart is built from. Whatever is missing is reported together, at the end.
set(missing "")

# mycudart_need(<Debian package> <library or path> <variable> <argument of find_library or find_path>...)
macro(mycudart_need package kind variable)
  cmake_language(CALL find_${kind} ${variable} ${ARGN})
  if(NOT ${variable})
    list(APPEND missing ${package})
  endif()
endmacro()

# mycudart_need_package(<Debian package> <name for find_package>)
macro(mycudart_need_package package name)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
mycudart_need(libabsl-dev path MYCUDART_ABSEIL_INCLUDE absl/functional/function_ref.h)

# zstd and LZ4 go inside the runtime.
mycudart_need(libzstd-dev library MYCUDART_ZSTD libzstd.a)
mycudart_need(liblz4-dev library MYCUDART_LZ4 liblz4.a)
mycudart_need(libzstd-dev path MYCUDART_ZSTD_INCLUDE zstd.h)
mycudart_need(liblz4-dev path MYCUDART_LZ4_INCLUDE lz4.h)

# Only libiberty's demangler goes in, whose licence allows linking it into anything.
mycudart_need(libiberty-dev library MYCUDART_IBERTY libiberty.a)
mycudart_need(libiberty-dev path MYCUDART_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)

if(MYCUDART_BUILD_COMMAND)
  mycudart_need_package(libcli11-dev CLI11)
  mycudart_need_package(nlohmann-json3-dev nlohmann_json)
  # For archives and source lines. These are under the LGPL, and stay shared libraries.
  mycudart_need(libelf-dev library MYCUDART_ELF elf)
  mycudart_need(libdw-dev library MYCUDART_DW dw)
  mycudart_need(libdw-dev path MYCUDART_DW_INCLUDE elfutils/libdwfl.h)
  # For wheels. Debian 12's minizip misreads Zip64, and its libzip is only a shared library.
  mycudart_need(libarchive-dev path MYCUDART_ZIP_INCLUDE archive.h)
  set(parts archive z bz2 lzma zstd)
  set(packages libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev)
  foreach(part package IN ZIP_LISTS parts packages)
    mycudart_need(${package} library MYCUDART_ZIP_${part} lib${part}.a)
    # Hidden, or libdw would mix these functions with those of the shared libraries that it loads.
    list(APPEND MYCUDART_ZIP ${MYCUDART_ZIP_${part}} -Wl,--exclude-libs,lib${part}.a)
  endforeach()
  # The command would start more slowly with abseil's shared libraries.
  foreach(part str_format_internal strings strings_internal int128 throw_delegate raw_logging_internal)
    mycudart_need(libabsl-dev library MYCUDART_ABSEIL_${part} NAMES libabsl_${part}.a absl_${part})
    list(APPEND MYCUDART_ABSEIL ${MYCUDART_ABSEIL_${part}})
  endforeach()
endif()

if(MYCUDART_BUILD_TESTS)
  mycudart_need_package("libgtest-dev;libgmock-dev" GTest)
  mycudart_need_package(python3 Python3)
  if(MYCUDART_BUILD_BENCHMARK)
    mycudart_need_package(libbenchmark-dev benchmark)
  endif()
endif()

if(MYCUDART_CUDA_INCLUDE)
  set(CUDAToolkit_INCLUDE_DIRS ${MYCUDART_CUDA_INCLUDE})
  list(GET MYCUDART_CUDA_INCLUDE 0 headers)
  cmake_path(REPLACE_FILENAME headers bin OUTPUT_VARIABLE CUDAToolkit_BIN_DIR)
  cmake_path(REPLACE_FILENAME headers lib OUTPUT_VARIABLE CUDAToolkit_LIBRARY_DIR)
  file(STRINGS ${headers}/cuda.h line REGEX "define CUDA_VERSION ")
  string(REGEX REPLACE ".* (..)0?(.+)0$" "\\1.\\2" CUDAToolkit_VERSION "${line}")
  string(REGEX MATCH "^[0-9]+" CUDAToolkit_VERSION_MAJOR ${CUDAToolkit_VERSION})
else()
  find_package(CUDAToolkit QUIET)
endif()
set(MYCUDART_CUDA_MAJOR ${CUDAToolkit_VERSION_MAJOR})

# CMake leaves a line as it is only if it is indented.
set(complaint "")
if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing " " missing)
  string(APPEND complaint "mycudart needs libraries that were not found. On Debian or Ubuntu:\n"
    "  sudo apt-get install ${missing}\n"
    "Or without root, in mycudart's folder:\n"
    "  scripts/unpack-libraries && export CMAKE_PREFIX_PATH=\"$PWD/.toolkit-libraries/usr\"\n")
endif()
if(NOT CUDAToolkit_VERSION)
  string(APPEND complaint "mycudart needs the CUDA 12.8, 12.9 or 13 toolkit, and none was found. "
    "Name one with -DCUDAToolkit_ROOT=<folder>, or build with pip, which needs none.\n")
elseif(CUDAToolkit_VERSION VERSION_LESS 12.8 OR CUDAToolkit_VERSION_MAJOR GREATER 13)
  string(APPEND complaint "mycudart needs the CUDA 12.8, 12.9 or 13 toolkit, but ${CUDAToolkit_BIN_DIR} "
    "holds ${CUDAToolkit_VERSION}. Choose another with -DCUDAToolkit_ROOT=<folder>.\n")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  string(APPEND complaint "mycudart needs g++ 12 or newer, and this is ${CMAKE_CXX_COMPILER_VERSION}:\n"
    "  sudo apt-get install g++-12 && export CXX=g++-12\n")
endif()
if(complaint)
  message(FATAL_ERROR "${complaint}")
endif()

# Optional, and opened only for tracing.
set(cupti_root ${CUDAToolkit_BIN_DIR}/../extras/CUPTI)
find_path(MYCUDART_CUPTI_INCLUDE cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${cupti_root}/include NO_CMAKE_FIND_ROOT_PATH)
if(NOT MYCUDART_CUDA_INCLUDE)
  find_library(MYCUDART_CUPTI libcupti.so.${MYCUDART_CUDA_MAJOR} HINTS ${CUDAToolkit_LIBRARY_DIR} ${cupti_root}/lib64)
endif()

# Headers only: the runtime links neither NVIDIA's libraries nor abseil's.
add_library(mycudart_headers INTERFACE)
target_include_directories(mycudart_headers INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/driver/interop)
target_include_directories(mycudart_headers SYSTEM INTERFACE
  ${CUDAToolkit_INCLUDE_DIRS} ${MYCUDART_ZSTD_INCLUDE} ${MYCUDART_LZ4_INCLUDE}
  ${MYCUDART_IBERTY_INCLUDE} ${MYCUDART_ABSEIL_INCLUDE})
target_compile_definitions(mycudart_headers INTERFACE CUDA_ENABLE_DEPRECATED)
