# These need libelf, and so stay out of what is loaded into a program.
set(MYCUDART_FILE_READERS ${CMAKE_CURRENT_SOURCE_DIR}/image/archive.cc ${CMAKE_CURRENT_SOURCE_DIR}/image/device_code.cc
  CACHE INTERNAL "")

# Each folder is a library of objects. scripts/check_includes.py says which may include which.
function(mycudart_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(REMOVE_ITEM sources ${MYCUDART_FILE_READERS})
  if(folder STREQUAL trace)
    list(FILTER sources EXCLUDE REGEX /trace/recorder/[^/]*$)
  endif()
  cmake_path(GET folder FILENAME name)
  add_library(mycudart_${name} OBJECT ${sources} ${ARGN})
  target_link_libraries(mycudart_${name} PUBLIC mycudart_headers)
endfunction()

foreach(folder base dl errors symbols ptx image trace trace/recorder journal driver layers convert runtime
    unwind shared_parts static_parts)
  mycudart_folder(${folder})
endforeach()
target_compile_definitions(mycudart_layers PRIVATE MYCUDART_IN_LAYERS)  # See driver/function.h.
file(GLOB major_sources CONFIGURE_DEPENDS versions/cuda${MYCUDART_CUDA_MAJOR}*.cc)
mycudart_folder(api ${major_sources})
file(GLOB crt_sources CONFIGURE_DEPENDS ../crt/*.cc)
mycudart_folder(crt ${crt_sources})
foreach(folder base dl symbols ptx image trace journal driver layers convert runtime recorder api crt)
  mycudart_unity(mycudart_${folder})
endforeach()

# These count towards each program's memory, and -O3 only makes them larger. Vector loads of a dim3
# that was just stored in parts would stall each launch.
foreach(folder crt api runtime convert layers journal driver base dl errors symbols ptx recorder)
  target_compile_options(mycudart_${folder} PRIVATE $<$<CONFIG:Release>:-O2> -fno-tree-slp-vectorize)
endforeach()

if(MYCUDART_COVERAGE)
  foreach(folder layers recorder)
    target_compile_options(mycudart_${folder} PRIVATE --coverage -O0 -fprofile-update=atomic)
  endforeach()
endif()

if(MYCUDART_CUPTI_INCLUDE)
  set_source_files_properties(trace/recorder/without_cupti.cc PROPERTIES HEADER_FILE_ONLY ON)
  target_include_directories(mycudart_recorder SYSTEM PRIVATE ${MYCUDART_CUPTI_INCLUDE})
  set(cupti_definitions MYCUDART_CUPTI_PATH="$<$<BOOL:${MYCUDART_CUPTI}>:${MYCUDART_CUPTI}>")
  target_compile_definitions(mycudart_recorder PRIVATE ${cupti_definitions})
else()
  message(STATUS "CUPTI was not found: traces will have no GPU times")
  set_source_files_properties(trace/recorder/activity.cc trace/recorder/callbacks.cc trace/recorder/gpu_time.cc
    PROPERTIES HEADER_FILE_ONLY ON)
endif()

if(MYCUDART_BUILD_COMMAND)
  foreach(folder bench dump preload shim newer)
    mycudart_folder(${folder})
    mycudart_unity(mycudart_${folder})
  endforeach()
  target_link_libraries(mycudart_dump PUBLIC ${MYCUDART_DW} ${MYCUDART_ELF})
  target_include_directories(mycudart_dump SYSTEM PUBLIC ${MYCUDART_DW_INCLUDE})

  # The CPU device. The host's arithmetic must be just what is written, and a register is read as
  # whichever type an instruction names.
  foreach(folder engine compiler instructions checks driver)
    file(GLOB sources CONFIGURE_DEPENDS cpu/${folder}/*.cc)
    add_library(mycudart_cpu_${folder} OBJECT ${sources})
    target_link_libraries(mycudart_cpu_${folder} PUBLIC mycudart_headers)
    target_compile_options(mycudart_cpu_${folder} PRIVATE -ffp-contract=off -fno-math-errno
      -fno-trapping-math -fno-strict-aliasing $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
    if(MYCUDART_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      target_compile_options(mycudart_cpu_${folder} PRIVATE -Wno-tsan)  # It cannot follow a kernel's fences.
    endif()
    mycudart_unity(mycudart_cpu_${folder})
  endforeach()
  foreach(target cpu_compiler cpu_driver)
    target_compile_options(mycudart_${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  endforeach()
  set_target_properties(mycudart_cpu_driver PROPERTIES CXX_VISIBILITY_PRESET default)
  target_compile_options(mycudart_cpu_driver PRIVATE -Wno-deprecated-declarations)
  set_source_files_properties(cpu/driver/lacking.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(mycudart_cpu_instructions PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
  set_target_properties(mycudart_cpu_driver PROPERTIES UNITY_BUILD_BATCH_SIZE 16)

  # CLI11 is slow to parse and slower to optimise, so the files that use it are one unit, at -Og.
  set(commands cli/bench/bench.cc cli/doctor/doctor.cc cli/inspect/inspect.cc cli/main.cc cli/man_page.cc cli/options.cc
    cli/profile/profile.cc cli/run/program.cc cli/report/report.cc cli/run/run.cc cli/trace/trace.cc
    cli/debug/debug.cc cli/status/status.cc)
  add_library(mycudart_subcommands OBJECT ${commands})
  target_compile_options(mycudart_subcommands PRIVATE $<$<CONFIG:Release>:-Og>)
  file(GLOB_RECURSE rest CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cli/*.cc)
  list(REMOVE_ITEM rest ${commands})
  add_library(mycudart_cli OBJECT ${rest})
  target_compile_options(mycudart_cli PRIVATE $<$<CONFIG:Release>:-O1>)

  foreach(target mycudart_subcommands mycudart_cli)
    mycudart_unity(${target})
    target_compile_definitions(${target} PRIVATE ${cupti_definitions})
    target_link_libraries(${target} PRIVATE mycudart_dump CLI11::CLI11 nlohmann_json::nlohmann_json ${MYCUDART_ABSEIL})
  endforeach()
  target_link_libraries(mycudart_cli PRIVATE ${MYCUDART_ZIP})
  target_include_directories(mycudart_cli SYSTEM PRIVATE ${MYCUDART_ZIP_INCLUDE})
endif()
