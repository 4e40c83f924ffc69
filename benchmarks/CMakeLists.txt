find_package(benchmark REQUIRED)

add_library(contender STATIC)
mycudart_cuda_sources(contender contender.cu FLAGS -O2 -arch=all-major)

function(contender name runtime)
  add_library(contender_${name} MODULE ${CMAKE_CURRENT_BINARY_DIR}/contender.dir/contender.o)
  add_dependencies(contender_${name} contender)
  target_link_libraries(contender_${name} PRIVATE ${runtime})
  set_target_properties(contender_${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX)
endfunction()
contender(ours mycudart)
contender(nvidia ${MYCUDART_NVIDIA_RUNTIME})

foreach(name launch_benchmark trace_benchmark)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE mycudart_driver mycudart_base benchmark::benchmark ${CMAKE_DL_LIBS})
  add_dependencies(${name} contender_ours contender_nvidia)
endforeach()
