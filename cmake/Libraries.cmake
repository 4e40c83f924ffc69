# The libraries that get installed. docs/architecture.md says what each is for.
set(runtime_objects)
foreach(layer crt api runtime driver image base)
  list(APPEND runtime_objects $<TARGET_OBJECTS:mycudart_${layer}>)
endforeach()
set(cudart_soname libcudart.so.${MYCUDART_CUDA_MAJOR})
set(version_script ${PROJECT_BINARY_DIR}/exports.map)
configure_file(cmake/exports.map.in ${version_script} @ONLY)

# lib/libmycudart.so
add_library(mycudart SHARED ${runtime_objects})
target_link_libraries(mycudart PRIVATE
  ${MYCUDART_ZSTD} ${MYCUDART_LZ4} ${MYCUDART_ELF} Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(mycudart SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_options(mycudart PRIVATE
  LINKER:--version-script=${version_script},--exclude-libs=ALL,--gc-sections
  LINKER:-Bsymbolic-functions,-z,nodelete)
if(NOT MYCUDART_SANITIZE)
  # Its own libstdc++ suits any process. Its own libgcc would abort on a foreign exception.
  set(own_libstdcxx -static-libstdc++ LINKER:-z,defs)
endif()
target_link_options(mycudart PRIVATE ${own_libstdcxx})
set_target_properties(mycudart PROPERTIES
  SOVERSION ${MYCUDART_CUDA_MAJOR}
  LINK_DEPENDS ${version_script}
  LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR})

# lib/libmycudart_static.a
set(static_library ${MYCUDART_LIB_DIR}/libmycudart_static.a)
add_custom_command(OUTPUT ${static_library}
  COMMAND ${CMAKE_COMMAND} -E env
    CXX=${CMAKE_CXX_COMPILER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY} AR=${CMAKE_AR}
    sh ${PROJECT_SOURCE_DIR}/cmake/make-static.sh
    ${static_library} "$<FILTER:${runtime_objects},INCLUDE,[.]o$>" ${MYCUDART_ZSTD} ${MYCUDART_LZ4}
  DEPENDS mycudart ${PROJECT_SOURCE_DIR}/cmake/make-static.sh
  COMMENT "Linking static library lib/libmycudart_static.a"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(mycudart_static ALL DEPENDS ${static_library})

# lib/mycudart/libcudart.so.13 and libcudart.so. In lib/ itself, ldconfig would hand them to every
# CUDA program on the machine.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/alias.cc CONTENT "")
add_library(mycudart_alias SHARED ${PROJECT_BINARY_DIR}/alias.cc)
target_link_libraries(mycudart_alias PRIVATE
  -Wl,--push-state,--no-as-needed mycudart -Wl,--pop-state)
target_link_options(mycudart_alias PRIVATE LINKER:--version-script=${version_script},--as-needed)
set_target_properties(mycudart_alias PROPERTIES
  OUTPUT_NAME cudart SUFFIX .so.${MYCUDART_CUDA_MAJOR}
  INSTALL_RPATH $ORIGIN/..
  LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart)

function(mycudart_link name target)
  add_custom_command(TARGET mycudart_alias POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${target} ${MYCUDART_LIB_DIR}/mycudart/${name} VERBATIM)
  install(FILES ${MYCUDART_LIB_DIR}/mycudart/${name} DESTINATION lib/mycudart)
endfunction()
mycudart_link(libcudart.so ../libmycudart.so)
# The names by which `mycudart run` preloads the two.
mycudart_link(libmycudart_alias.so ${cudart_soname})
mycudart_link(libmycudart_preload.so ../libmycudart.so.${MYCUDART_CUDA_MAJOR})

# lib/mycudart/libmycudart_trace.so
add_library(mycudart_trace_library SHARED $<TARGET_OBJECTS:mycudart_recorder>)
target_link_libraries(mycudart_trace_library PRIVATE mycudart_reader Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(mycudart_trace_library PRIVATE ${own_libstdcxx}
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/recorder.map,--gc-sections,-z,nodelete)
set_target_properties(mycudart_trace_library PROPERTIES
  OUTPUT_NAME mycudart_trace LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart)
add_dependencies(mycudart mycudart_trace_library)
install(TARGETS mycudart_trace_library LIBRARY DESTINATION lib/mycudart)

# lib/mycudart/dry-run/libcuda.so.1
add_library(mycudart_dryrun_driver SHARED $<TARGET_OBJECTS:mycudart_dryrun>)
target_link_libraries(mycudart_dryrun_driver PRIVATE mycudart_reader ${CMAKE_DL_LIBS})
target_link_options(mycudart_dryrun_driver PRIVATE
  LINKER:--exclude-libs=ALL,--gc-sections,-Bsymbolic,-z,nodelete)
set_target_properties(mycudart_dryrun_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart/dry-run)

install(DIRECTORY include/mycudart DESTINATION include)
install(TARGETS mycudart LIBRARY DESTINATION lib)
install(FILES ${static_library} DESTINATION lib)
install(TARGETS mycudart_alias LIBRARY DESTINATION lib/mycudart)
install(TARGETS mycudart_dryrun_driver LIBRARY DESTINATION lib/mycudart/dry-run)
