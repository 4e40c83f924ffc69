# docs/testing.md describes the suites.
include(GoogleTest)

set(MYCUDART_FIXTURES "" CACHE PATH "Another build's tests/fixtures, to save making them again")
if(MYCUDART_FIXTURES)
  file(CREATE_LINK ${MYCUDART_FIXTURES} ${CMAKE_CURRENT_BINARY_DIR}/fixtures SYMBOLIC)
  add_custom_target(fixtures)
else()
  add_subdirectory(fixtures)
endif()

add_library(test_support STATIC support/cuda.cc support/process.cc)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC mycudart_file_reader GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_definitions(test_support PUBLIC
  MYCUDART_BUILD_DIR="${PROJECT_BINARY_DIR}" MYCUDART_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  MYCUDART_NVCC="${MYCUDART_NVCC}" MYCUDART_NVIDIA_RUNTIME="${MYCUDART_NVIDIA_RUNTIME}")
target_compile_options(test_support PUBLIC -O0)  # They spend their time compiling.
if(MYCUDART_SANITIZE)
  # UBSan adds much to that time, and it is the product that its checks are for.
  target_compile_options(test_support PUBLIC -fno-sanitize=undefined)
endif()
target_precompile_headers(test_support PRIVATE <cuda.h> <cuda_runtime.h> <gmock/gmock.h> <filesystem>)
add_dependencies(test_support fixtures)

# test_suite(<name> <objects> <library>...) links a test program, and lists its tests as <name>.*.
function(test_suite name objects)
  add_executable(${name}_test $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
  # An RPATH comes before LD_LIBRARY_PATH, which may hold a real driver or an installed runtime.
  target_link_options(${name}_test PRIVATE LINKER:--disable-new-dtags)
  set(common ${name}_test TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)
  gtest_discover_tests(${common} TEST_FILTER -*Alone:DISABLED_* PROPERTIES TIMEOUT 600)
  # These fill the GPU's memory, or measure it.
  gtest_discover_tests(${common} TEST_FILTER *Alone PROPERTIES TIMEOUT 600 RUN_SERIAL ON)
endfunction()

# suite_under_shim(<name> <preloads> <filter>) lists a suite's tests again, as <name>_shim.*.
set(shim ${MYCUDART_LIB_DIR}/mycudart/libmycudart_shim.so)
function(suite_under_shim name preloads filter)
  add_dependencies(${name}_test mycudart_shim_library)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}_shim. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    TEST_FILTER ${filter} PROPERTIES TIMEOUT 600 ENVIRONMENT LD_PRELOAD=${preloads}
    ENVIRONMENT_MODIFICATION ASAN_OPTIONS=path_list_prepend:verify_asan_link_order=0)
endfunction()

function(test_objects folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(${folder}_objects OBJECT ${sources})
  target_link_libraries(${folder}_objects PRIVATE test_support)
  target_precompile_headers(${folder}_objects REUSE_FROM test_support)
  mycudart_unity(${folder}_objects)
endfunction()

if(NOT MYCUDART_SANITIZE)
  # One set of objects, linked to each runtime.
  test_objects(conformance)
  file(GLOB kernels CONFIGURE_DEPENDS conformance/*.cu)
  add_library(conformance_kernels STATIC)
  mycudart_cuda_sources(conformance_kernels ${kernels} FLAGS
    -gencode=arch=compute_75,code=compute_75 -arch=sm_90)
  test_suite(conformance conformance_objects conformance_kernels mycudart_reader mycudart)
  # The suite calls the driver, which would turn the queue off without the shim.
  gtest_discover_tests(conformance_test TEST_PREFIX conformance_batched. NO_PRETTY_VALUES
    DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600 ENVIRONMENT MYCUDART_BATCH=force)
  test_suite(conformance_nvidia conformance_objects conformance_kernels mycudart_reader ${MYCUDART_NVIDIA_RUNTIME})
  foreach(suite conformance conformance_nvidia)
    add_dependencies(${suite}_test mycudart_loader_library)
    set(preloads ${MYCUDART_LIB_DIR}/mycudart/libmycudart_loader.so:${shim})
    suite_under_shim(${suite} ${preloads} -*Alone)
    # As one process, in which kernels come again and so are queued. The wait has them all queued.
    add_test(NAME ${suite}_fast.All COMMAND ${suite}_test --gtest_filter=-*Alone)
    set_tests_properties(${suite}_fast.All PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "has no GPU"
      ENVIRONMENT "LD_PRELOAD=${preloads};MYCUDART_FAST=1;MYCUDART_BATCH_WAIT_US=200")
  endforeach()

  # On the CPU device: only linked, and then as one process under the command.
  add_dependencies(conformance_test mycudart_dryrun_driver mycudart_command mycudart_alias)
  gtest_discover_tests(conformance_test TEST_PREFIX conformance_cpu. NO_PRETTY_VALUES
    DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120 ENVIRONMENT MYCUDART_CPU=1)
  add_test(NAME conformance_cpu_shim.All COMMAND mycudart_command run --cpu $<TARGET_FILE:conformance_test>)
  add_test(NAME conformance_cpu_fast.All COMMAND mycudart_command run --cpu --fast $<TARGET_FILE:conformance_test>)
  # Fewer than 120 would mean that skips are hiding something.
  set_tests_properties(conformance_cpu_shim.All conformance_cpu_fast.All PROPERTIES TIMEOUT 300
    FAIL_REGULAR_EXPRESSION "PASSED  . ([0-9]?[0-9]|1[01][0-9]) test")
endif()

# One process, since its last check is that every export has been called. The interop headers bring
# in cuda_runtime.h, whose overloads would hide the other exports' types.
file(GLOB sources CONFIGURE_DEPENDS exports/*.cc)
add_executable(exports_test ${sources})
set(MYCUDART_TESTED_LIBRARIES "" CACHE PATH "Another build's lib, whose exports are to be tested")
if(MYCUDART_TESTED_LIBRARIES)
  target_link_libraries(exports_test PRIVATE test_support
    ${MYCUDART_TESTED_LIBRARIES}/libmycudart.so.${MYCUDART_CUDA_MAJOR}
    ${MYCUDART_TESTED_LIBRARIES}/mycudart/dry-run/libcuda.so.1)
else()
  target_link_libraries(exports_test PRIVATE test_support mycudart mycudart_dryrun_driver)
endif()
target_link_options(exports_test PRIVATE LINKER:--disable-new-dtags)
mycudart_unity(exports_test)
set_source_files_properties(exports/graphics_exports.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME exports.EachMakesItsDriverCall COMMAND exports_test)

list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE toolkit_headers)
add_test(NAME headers.EachEnumValueAndFieldIsAccountedFor
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/headers/compare_headers.py ${PROJECT_SOURCE_DIR}
    ${CMAKE_CXX_COMPILER} ${toolkit_headers} -I${PROJECT_SOURCE_DIR}/src/driver/interop)

# The other suites are of what both major versions share, and have fixtures that need nvcc 13.
if(MYCUDART_CUDA_MAJOR LESS 13)
  return()
endif()

set(ptx_compiler mycudart_cpu_engine mycudart_cpu_compiler mycudart_cpu_instructions)
test_objects(unit)
target_sources(unit_objects PRIVATE ${PROJECT_SOURCE_DIR}/src/bench/rounds.cc)
test_suite(unit unit_objects mycudart_runtime mycudart_convert mycudart_layers mycudart_driver
  mycudart_dump ${ptx_compiler} mycudart_reader)

test_objects(dryrun)
if(MYCUDART_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # These only call the product's libraries, and would take twice as long to compile.
  target_compile_options(dryrun_objects PRIVATE --param=asan-stack=0 --param=asan-instrument-reads=0
    --param=asan-instrument-writes=0)
endif()
test_suite(dryrun dryrun_objects mycudart_reader mycudart mycudart_dryrun_driver)
# The tests also call the dry-run driver's own functions, which they find behind the shim.
suite_under_shim(dryrun ${shim}:${MYCUDART_LIB_DIR}/mycudart/dry-run/libcuda.so.1
  -Shim.*:DISABLED_*:*FailureOfTheStart*)

if(NOT MYCUDART_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  test_objects(programs)
  target_link_libraries(programs_objects PRIVATE nlohmann_json::nlohmann_json)
  test_suite(programs programs_objects)
  add_dependencies(programs_test mycudart_command mycudart_static mycudart_alias mycudart_dryrun_driver)
  add_dependencies(programs_test vector_add variables streams nested_sample dryrun_test)

  # Most tests of tracing run this, linked to our runtime or as nvcc does by default.
  add_executable(traced_ours)
  mycudart_cuda_sources(traced_ours programs/sources/traced.cu)
  target_link_libraries(traced_ours PRIVATE mycudart)
  mycudart_nvcc(traced_default programs/sources/traced.cu)
  add_custom_target(traced_programs DEPENDS traced_ours traced_default)
  add_dependencies(programs_test traced_programs)

  # The tests of `mycudart debug` run this, likewise. Its stubs are inlined in one of the two.
  set(flags -arch=sm_90 -lineinfo -g)
  add_executable(faults_ours)
  mycudart_cuda_sources(faults_ours programs/sources/faults.cu FLAGS ${flags} -O2
    -Xcompiler=-fno-optimize-sibling-calls,-fno-crossjumping,-fno-tree-tail-merge)
  target_link_libraries(faults_ours PRIVATE mycudart)
  mycudart_nvcc(faults_default programs/sources/faults.cu ${flags})
  add_custom_target(faults_programs DEPENDS faults_ours faults_default)
  add_dependencies(programs_test faults_programs)

  # Those of `debug --cpu` and `profile --cpu` run these.
  foreach(program planted patterns)
    add_executable(${program})
    mycudart_cuda_sources(${program} programs/sources/cpu/${program}.cu FLAGS -arch=compute_90 -lineinfo -g)
    target_link_libraries(${program} PRIVATE mycudart)
    add_dependencies(programs_test ${program})
  endforeach()

  # The tests of `mycudart profile` run this, likewise.
  add_library(profiled_object STATIC)
  mycudart_cuda_sources(profiled_object programs/sources/profiled.cu FLAGS -arch=sm_90 -g)
  set(profiled_programs profiled_ours profiled_default)
  set(profiled_runtimes mycudart CUDA::cudart_static)
  foreach(name runtime IN ZIP_LISTS profiled_programs profiled_runtimes)
    add_executable(${name} ${PROJECT_BINARY_DIR}/alias.cc)
    target_link_libraries(${name} PRIVATE profiled_object ${runtime} Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(programs_test ${name})
  endforeach()

  # The tests of the queue run this, on NVIDIA's runtime and under `mycudart run`.
  add_executable(batched)
  mycudart_cuda_sources(batched programs/sources/batched.cu programs/sources/random_program.cu
    programs/sources/shared_streams.cu FLAGS -O1 -arch=sm_90 -I${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(batched PRIVATE ${MYCUDART_NVIDIA_RUNTIME} Threads::Threads)
  mycudart_nvcc(libforeign_work.so programs/sources/foreign_work.cu -shared -O1 -arch=sm_90 -Xcompiler=-fvisibility=hidden)
  add_custom_target(foreign_work DEPENDS libforeign_work.so)
  add_dependencies(programs_test batched foreign_work)

  # The tests of the shim run this, on whichever driver the library path has.
  add_executable(driver_only programs/sources/driver_only.cc)
  target_link_libraries(driver_only PRIVATE mycudart_headers mycudart_dryrun_driver)
  set_target_properties(driver_only PROPERTIES SKIP_BUILD_RPATH ON)
  add_dependencies(programs_test driver_only)

  # The tests of the layers' wrappers run this, with each kind of default stream.
  foreach(name every_form every_form_per_thread)
    add_executable(${name} programs/sources/every_form.cc)
    target_link_libraries(${name} PRIVATE mycudart_headers mycudart_dryrun_driver)
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
    add_dependencies(programs_test ${name})
  endforeach()
  target_compile_definitions(every_form_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)

  if(MYCUDART_CUPTI_INCLUDE)
    add_library(standin_cupti SHARED cupti/standin_cupti.cc)
    target_include_directories(standin_cupti SYSTEM PRIVATE ${MYCUDART_CUPTI_INCLUDE})
    target_link_libraries(standin_cupti PRIVATE mycudart_headers mycudart_dryrun_driver)
    set_target_properties(standin_cupti PROPERTIES OUTPUT_NAME cupti SUFFIX .so.13
      CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY cupti)
    add_dependencies(programs_test standin_cupti)
  endif()

  add_test(NAME manual.ItsCommandsRunAndItsLinksLeadSomewhere COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/manual/run_commands.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

  add_test(NAME forms.EachIsAsOnAGpu COMMAND mycudart_command run --cpu ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/forms/run_forms.py check)

  # scripts/test-wheel loads this.
  add_library(opener MODULE wheel/opener.cc)
  target_link_libraries(opener PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(opener PRIVATE LINKER:-z,relro,-z,now)

  test_objects(beyond)
  test_suite(beyond beyond_objects mycudart)
endif()

# scripts/fuzz builds and runs this, with clang.
add_executable(image_fuzzer EXCLUDE_FROM_ALL fuzz/image_fuzzer.cc)
target_link_libraries(image_fuzzer PRIVATE mycudart_file_reader)
target_link_options(image_fuzzer PRIVATE -fsanitize=fuzzer)

file(GLOB report_sources CONFIGURE_DEPENDS ../src/cli/report/*.cc ../src/cli/site*.cc
  ../src/cli/frameworks.cc ../src/cli/memory_rows.cc ../src/cli/native_symbols.cc)
list(FILTER report_sources EXCLUDE REGEX "/report[.]cc$")
add_executable(trace_fuzzer EXCLUDE_FROM_ALL fuzz/trace_fuzzer.cc ${report_sources})
target_link_libraries(trace_fuzzer PRIVATE mycudart_file_reader nlohmann_json::nlohmann_json ${MYCUDART_DW} ${MYCUDART_ABSEIL})
target_link_options(trace_fuzzer PRIVATE -fsanitize=fuzzer)

add_executable(dump_fuzzer EXCLUDE_FROM_ALL fuzz/dump_fuzzer.cc)
target_include_directories(dump_fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(dump_fuzzer PRIVATE mycudart_dump mycudart_reader)
target_link_options(dump_fuzzer PRIVATE -fsanitize=fuzzer)

add_executable(ptx_fuzzer EXCLUDE_FROM_ALL fuzz/ptx_fuzzer.cc)
target_include_directories(ptx_fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ptx_fuzzer PRIVATE ${ptx_compiler} mycudart_reader Threads::Threads)
target_link_options(ptx_fuzzer PRIVATE -fsanitize=fuzzer)
