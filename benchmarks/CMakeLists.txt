# What `mycudart bench` runs, in lib/mycudart/bench: the same workloads, linked to each runtime.
set(folder ${MYCUDART_LIB_DIR}/mycudart/bench)
set(workloads ${CMAKE_CURRENT_BINARY_DIR}/workloads.o)
mycudart_nvcc(${workloads} workloads.cu -c -O2 -arch=all-major -I${PROJECT_SOURCE_DIR}/src)
mycudart_nvcc(${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin kernels.cu -fatbin -arch=all-major)
add_custom_command(OUTPUT ${folder}/kernels.fatbin
  COMMAND ${CMAKE_COMMAND} -E copy kernels.fatbin ${folder}/kernels.fatbin DEPENDS kernels.fatbin)
add_custom_target(mycudart_workloads ALL DEPENDS ${workloads} ${folder}/kernels.fatbin)
configure_file(framework_worker.py ${folder}/framework_worker.py COPYONLY)
install(FILES ${folder}/kernels.fatbin framework_worker.py DESTINATION lib/mycudart/bench)

add_custom_target(mycudart_benchmark)
add_library(mycudart_worker OBJECT worker.cc)
target_link_libraries(mycudart_worker PRIVATE mycudart_headers)

function(mycudart_contender name runtime rpath)
  add_library(mycudart_plugin_${name} MODULE ${workloads})
  add_executable(mycudart_worker_${name} $<TARGET_OBJECTS:mycudart_worker> ${workloads})
  foreach(kind plugin worker)
    set(target mycudart_${kind}_${name})
    add_dependencies(${target} mycudart_workloads)
    target_link_libraries(${target} PRIVATE ${runtime} Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(${target} PRIVATE ${MYCUDART_OWN_LIBSTDCXX} -static-libgcc LINKER:--exclude-libs=ALL)
    add_dependencies(mycudart_benchmark ${target})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${kind}-${name} PREFIX "" LINKER_LANGUAGE CXX INSTALL_RPATH ${rpath}
      LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder})
    install(TARGETS ${target} DESTINATION lib/mycudart/bench)
  endforeach()
endfunction()
mycudart_contender(ours mycudart $ORIGIN/../..)
if(SKBUILD)
  # NVIDIA's wheel, beside ours.
  mycudart_contender(nvidia ${MYCUDART_NVIDIA_RUNTIME} $ORIGIN/../../../../nvidia/cu13/lib)
else()
  mycudart_contender(nvidia ${MYCUDART_NVIDIA_RUNTIME} ${CUDAToolkit_LIBRARY_DIR})
endif()

if(MYCUDART_BUILD_TESTS)
  # This one has NVIDIA's runtime inside it, and so is not installed.
  add_executable(worker_static $<TARGET_OBJECTS:mycudart_worker> ${workloads})
  add_dependencies(worker_static mycudart_workloads)
  target_link_libraries(worker_static PRIVATE CUDA::cudart_static)
  set_target_properties(worker_static PROPERTIES OUTPUT_NAME worker-static RUNTIME_OUTPUT_DIRECTORY ${folder})

  add_executable(command_benchmark command_benchmark.cc ${PROJECT_SOURCE_DIR}/src/bench/worker.cc
    ${PROJECT_SOURCE_DIR}/src/bench/rounds.cc)
  target_link_libraries(command_benchmark PRIVATE mycudart_reader benchmark::benchmark)
  target_compile_definitions(command_benchmark PRIVATE MYCUDART_BENCH_DIR="${folder}"
    MYCUDART_COMMAND="${MYCUDART_BIN_DIR}/mycudart")
  add_dependencies(command_benchmark mycudart_command mycudart_worker_nvidia worker_static)

  set(launches ${CMAKE_CURRENT_BINARY_DIR}/queue_launches.o)
  mycudart_nvcc(${launches} kernels.cu -c -O2 -arch=sm_90)
  add_executable(queue_benchmark queue_benchmark.cc ${launches})
  target_link_libraries(queue_benchmark PRIVATE mycudart_headers mycudart mycudart_dryrun_driver benchmark::benchmark)
  target_link_options(queue_benchmark PRIVATE LINKER:--disable-new-dtags)
endif()
