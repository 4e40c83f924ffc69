# What the runtime is built from. scripts/setup.sh installs all of it.
if(MYCUDART_CUDA_INCLUDE)
  set(CUDAToolkit_INCLUDE_DIRS ${MYCUDART_CUDA_INCLUDE})
  list(GET MYCUDART_CUDA_INCLUDE 0 CUDAToolkit_BIN_DIR)
  file(STRINGS ${CUDAToolkit_BIN_DIR}/cuda.h line REGEX "define CUDA_VERSION ")
  string(REGEX REPLACE ".* (..)0?(.+)0$" "\\1.\\2" CUDAToolkit_VERSION "${line}")
  string(REGEX MATCH "^[0-9]+" CUDAToolkit_VERSION_MAJOR ${CUDAToolkit_VERSION})
else()
  find_package(CUDAToolkit REQUIRED)
endif()
if(CUDAToolkit_VERSION VERSION_LESS 12.8 OR CUDAToolkit_VERSION_MAJOR GREATER 13)
  message(FATAL_ERROR "mycudart needs the CUDA 12.8, 12.9 or 13 toolkit, but ${CUDAToolkit_BIN_DIR} "
    "holds ${CUDAToolkit_VERSION}. Choose another with -DCUDAToolkit_ROOT=<folder>.")
endif()
set(MYCUDART_CUDA_MAJOR ${CUDAToolkit_VERSION_MAJOR})

find_package(absl REQUIRED)
find_package(Threads REQUIRED)

# zstd and LZ4 go inside the runtime.
find_library(MYCUDART_ZSTD libzstd.a REQUIRED)
find_library(MYCUDART_LZ4 liblz4.a REQUIRED)
find_path(MYCUDART_ZSTD_INCLUDE zstd.h REQUIRED)
find_path(MYCUDART_LZ4_INCLUDE lz4.h REQUIRED)

# Only libiberty's demangler goes in, whose licence allows linking it into anything.
find_library(MYCUDART_IBERTY libiberty.a REQUIRED)
find_path(MYCUDART_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

if(MYCUDART_BUILD_COMMAND)
  # For archives and source lines. These are under the LGPL, and stay shared libraries.
  find_library(MYCUDART_ELF elf REQUIRED)
  find_library(MYCUDART_DW dw REQUIRED)
  find_path(MYCUDART_DW_INCLUDE elfutils/libdwfl.h REQUIRED)
  # For wheels. Debian 12's minizip misreads Zip64, and its libzip is only a shared library.
  find_path(MYCUDART_ZIP_INCLUDE archive.h REQUIRED)
  foreach(part archive z bz2 lzma zstd)
    find_library(MYCUDART_ZIP_${part} lib${part}.a REQUIRED)
    # Hidden, or libdw would mix these functions with those of the shared libraries that it loads.
    list(APPEND MYCUDART_ZIP ${MYCUDART_ZIP_${part}} -Wl,--exclude-libs,lib${part}.a)
  endforeach()
  # The command would start more slowly with abseil's shared libraries.
  foreach(part str_format_internal strings strings_internal int128 throw_delegate raw_logging_internal)
    find_library(MYCUDART_ABSEIL_${part} libabsl_${part}.a absl_${part} REQUIRED)
    list(APPEND MYCUDART_ABSEIL ${MYCUDART_ABSEIL_${part}})
  endforeach()
endif()

# Optional, and opened only for tracing.
set(cupti_root ${CUDAToolkit_BIN_DIR}/../extras/CUPTI)
find_path(MYCUDART_CUPTI_INCLUDE cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${cupti_root}/include)
if(NOT MYCUDART_CUDA_INCLUDE)
  find_library(MYCUDART_CUPTI libcupti.so.${MYCUDART_CUDA_MAJOR} HINTS ${CUDAToolkit_LIBRARY_DIR} ${cupti_root}/lib64)
endif()

# Headers only: the runtime links neither NVIDIA's libraries nor abseil's.
add_library(mycudart_headers INTERFACE)
target_include_directories(mycudart_headers INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/driver/interop)
target_include_directories(mycudart_headers SYSTEM INTERFACE
  ${CUDAToolkit_INCLUDE_DIRS} ${MYCUDART_ZSTD_INCLUDE} ${MYCUDART_LZ4_INCLUDE}
  ${MYCUDART_IBERTY_INCLUDE}
  $<TARGET_PROPERTY:absl::function_ref,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(mycudart_headers INTERFACE CUDA_ENABLE_DEPRECATED)
