# An ordinary CUDA project, which then switches to mycudart. scripts/test-adoption builds a copy of it.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")
project(adopter LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

foreach(app app_shared app_static app_nvidia)
  add_executable(${app} main.cu twice.cu)
  set_target_properties(${app} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
endforeach()
add_executable(host_only host_only.cc)
target_link_libraries(host_only CUDA::cudart)

if(MYCUDART_GIT)
  include(FetchContent)
  FetchContent_Declare(mycudart GIT_REPOSITORY "${MYCUDART_GIT}" GIT_TAG "${MYCUDART_COMMIT}")
  FetchContent_MakeAvailable(mycudart)
else()
  find_package(mycudart 0.1 REQUIRED)
endif()
mycudart_use(app_shared)
mycudart_use(app_static STATIC)
mycudart_use(host_only)

# This one stays with NVIDIA's, for `mycudart run`.
set_target_properties(app_nvidia PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
