# Each layer is the sources in its folder. Includes point one way:
#   crt, api -> runtime -> driver, image, trace -> base
function(mycudart_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(mycudart_${name} OBJECT ${sources})
  target_link_libraries(mycudart_${name} PUBLIC mycudart_headers)
endfunction()

foreach(layer base image trace driver runtime api dryrun recorder bench)
  mycudart_layer(${layer} ${layer})
endforeach()
mycudart_layer(crt ${PROJECT_SOURCE_DIR}/crt)
target_precompile_headers(mycudart_api PRIVATE runtime/entry.h)
target_precompile_headers(mycudart_runtime PRIVATE driver/functions.h <algorithm> <memory> <mutex> <vector>)
# The runtime counts towards each program's memory, and -O3 only makes it larger. Vector loads of a
# dim3 that was just stored in parts would stall each launch.
foreach(layer crt api runtime driver base recorder)
  target_compile_options(mycudart_${layer} PRIVATE $<$<CONFIG:Release>:-O2> -fno-tree-slp-vectorize)
endforeach()
set_target_properties(mycudart_dryrun PROPERTIES CXX_VISIBILITY_PRESET default)

if(MYCUDART_CUPTI_INCLUDE AND MYCUDART_CUPTI)
  set_source_files_properties(recorder/without_cupti.cc PROPERTIES HEADER_FILE_ONLY ON)
  target_include_directories(mycudart_recorder SYSTEM PRIVATE ${MYCUDART_CUPTI_INCLUDE})
  set(cupti_definitions
    MYCUDART_CUPTI_NAME="libcupti.so.${MYCUDART_CUDA_MAJOR}" MYCUDART_CUPTI_PATH="${MYCUDART_CUPTI}")
  target_compile_definitions(mycudart_recorder PRIVATE ${cupti_definitions})
else()
  message(STATUS "CUPTI was not found: traces will show only launches through mycudart")
  set_source_files_properties(recorder/callbacks.cc recorder/gpu_time.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()

# For everything beside the runtime that reads images or traces.
add_library(mycudart_reader STATIC
  $<TARGET_OBJECTS:mycudart_base> $<TARGET_OBJECTS:mycudart_image> $<TARGET_OBJECTS:mycudart_trace>)
target_link_libraries(mycudart_reader
  PUBLIC mycudart_headers ${MYCUDART_ZSTD} ${MYCUDART_LZ4} ${MYCUDART_ELF})

# bin/mycudart
mycudart_layer(cli cli)
target_compile_definitions(mycudart_cli PRIVATE ${cupti_definitions})
target_link_libraries(mycudart_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
add_executable(mycudart_command)
target_link_libraries(mycudart_command PRIVATE
  mycudart_cli mycudart_bench mycudart_driver mycudart_reader Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(mycudart_command PROPERTIES
  OUTPUT_NAME mycudart RUNTIME_OUTPUT_DIRECTORY ${MYCUDART_BIN_DIR})
install(TARGETS mycudart_command RUNTIME DESTINATION bin)
