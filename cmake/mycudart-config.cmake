# find_package(mycudart) gives mycudart::mycudart, mycudart::static and mycudart_use(), for the major
# version of the CUDA toolkit that the project uses.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)
include("${CMAKE_CURRENT_LIST_DIR}/mycudart-use.cmake")

# Through links, since /lib is one to /usr/lib.
get_filename_component(mycudart_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(mycudart_PREFIX "${mycudart_PREFIX}/../../.." ABSOLUTE)
set(mycudart_SONAME libmycudart.so.${CUDAToolkit_VERSION_MAJOR})

if(NOT EXISTS "${mycudart_PREFIX}/lib/${mycudart_SONAME}")
  set(mycudart_FOUND FALSE)
  set(mycudart_NOT_FOUND_MESSAGE "This project uses CUDA ${CUDAToolkit_VERSION}, but ${mycudart_PREFIX} \
has no mycudart for CUDA ${CUDAToolkit_VERSION_MAJOR}. Build mycudart with that toolkit, and install it there too.")
elseif(NOT TARGET mycudart::mycudart)
  add_library(mycudart::mycudart SHARED IMPORTED)
  set_target_properties(mycudart::mycudart PROPERTIES
    IMPORTED_LOCATION "${mycudart_PREFIX}/lib/${mycudart_SONAME}"
    IMPORTED_SONAME ${mycudart_SONAME}
    INTERFACE_INCLUDE_DIRECTORIES "${mycudart_PREFIX}/include;${CUDAToolkit_INCLUDE_DIRS}")
  mycudart_import_static(
    "${mycudart_PREFIX}/lib/mycudart/cuda${CUDAToolkit_VERSION_MAJOR}/libmycudart_static.a"
    "${mycudart_PREFIX}/include")
endif()
