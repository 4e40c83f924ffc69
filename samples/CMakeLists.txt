# Built with nvcc's defaults: a cubin for sm_75, and PTX for every later GPU.
foreach(sample vector_add variables streams)
  add_executable(${sample})
  mycudart_cuda_sources(${sample} ${sample}.cu)
  target_link_libraries(${sample} PRIVATE mycudart)
endforeach()

# -rdc needs a device link, which nvcc does by itself if it takes us for cudart.
mycudart_nvcc(nested.dir/triangle.o nested/triangle.cu -dc)
mycudart_nvcc(nested.dir/main.o nested/main.cu -dc)
add_custom_command(OUTPUT nested
  COMMAND ${MYCUDART_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -Wno-deprecated-gpu-targets
    -rdc=true nested.dir/main.o nested.dir/triangle.o
    -cudart shared -L${MYCUDART_LIB_DIR}/mycudart -Xlinker -rpath,${MYCUDART_LIB_DIR} -o nested
  DEPENDS nested.dir/main.o nested.dir/triangle.o mycudart_alias VERBATIM)
add_custom_target(nested_sample ALL DEPENDS nested)
