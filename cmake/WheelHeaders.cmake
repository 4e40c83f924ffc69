# In a wheel's build, CUDA's headers are those of the packages that pyproject.toml requires.
function(mycudart_find_wheel_headers variable)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
    OUTPUT_VARIABLE roots COMMAND_ERROR_IS_FATAL ANY)
  # The interpreter may have others, of other versions, behind those of the build.
  list(GET roots 0 root)
  list(TRANSFORM ARGN REPLACE ".+" "${root}/\\0/include" OUTPUT_VARIABLE folders)
  set(${variable} ${folders} PARENT_SCOPE)
endfunction()

mycudart_find_wheel_headers(MYCUDART_CUDA_INCLUDE cu13)
mycudart_find_wheel_headers(MYCUDART_CUDA12_INCLUDE cuda_runtime cuda_nvcc cuda_profiler_api)
