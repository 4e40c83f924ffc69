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
  COMMAND ${MYCUDART_NVCC} ${MYCUDART_CCBIN} -Wno-deprecated-gpu-targets
    -rdc=true nested.dir/main.o nested.dir/triangle.o
    -cudart shared -L${MYCUDART_LIB_DIR}/mycudart -Xlinker -rpath,${MYCUDART_LIB_DIR} -o nested
  DEPENDS nested.dir/main.o nested.dir/triangle.o mycudart_alias VERBATIM)
add_custom_target(nested_sample ALL DEPENDS nested)

# clang's stubs and registration differ from nvcc's. Older versions cannot read the toolkit's headers.
find_program(MYCUDART_CUDA_CLANG NAMES clang++-24 clang++-23 clang++-22)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
if(MYCUDART_CUDA_CLANG AND EXISTS ${toolkit}/nvvm/libdevice AND NOT EXISTS ${toolkit}/../../conda-meta)
  add_custom_command(OUTPUT streams_clang.o
    COMMAND ${MYCUDART_CUDA_CLANG} -c ${CMAKE_CURRENT_SOURCE_DIR}/streams.cu -o streams_clang.o -fPIC
      --cuda-path=${toolkit} --cuda-gpu-arch=sm_90 -Wno-unknown-cuda-version
    DEPENDS streams.cu check.h VERBATIM)
  add_executable(streams_clang ${CMAKE_CURRENT_BINARY_DIR}/streams_clang.o)
  set_target_properties(streams_clang PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(streams_clang PRIVATE mycudart)
endif()
