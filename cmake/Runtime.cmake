# The runtime, in each form in which it is installed. docs/architecture.md says what each is for.
#
# What has the major version in its path is the component cuda12 or cuda13, and so the two can share
# a prefix. The names without a version are the component "common".
set(component cuda${MYCUDART_CUDA_MAJOR})
set(soname libmycudart.so.${MYCUDART_CUDA_MAJOR})
set(cudart_soname libcudart.so.${MYCUDART_CUDA_MAJOR})
set(version_script ${PROJECT_BINARY_DIR}/exports.map)
configure_file(cmake/exports.map.in ${version_script} @ONLY)

set(runtime_objects)
foreach(folder crt api runtime convert layers journal trace driver image ptx symbols dl errors base)
  list(APPEND runtime_objects $<TARGET_OBJECTS:mycudart_${folder}>)
endforeach()

# lib/libmycudart.so.13
add_library(mycudart SHARED ${runtime_objects} $<TARGET_OBJECTS:mycudart_shared_parts>)
target_link_libraries(mycudart PRIVATE
  ${MYCUDART_ZSTD} ${MYCUDART_LZ4} ${MYCUDART_IBERTY} Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(mycudart SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(mycudart INTERFACE ${PROJECT_SOURCE_DIR}/include)
mycudart_self_contained(mycudart)
target_link_options(mycudart PRIVATE
  LINKER:--version-script=${version_script},--exclude-libs=ALL,--gc-sections
  LINKER:-Bsymbolic-functions,-z,nodelete)
set_target_properties(mycudart PROPERTIES
  SOVERSION ${MYCUDART_CUDA_MAJOR}
  LINK_DEPENDS ${version_script}
  LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR})
add_library(mycudart::mycudart ALIAS mycudart)
install(TARGETS mycudart LIBRARY DESTINATION lib COMPONENT ${component} NAMELINK_COMPONENT common)

# lib/mycudart/cuda13/libmycudart_static.a
set(static_library ${MYCUDART_LIB_DIR}/mycudart/${component}/libmycudart_static.a)
add_custom_command(OUTPUT ${static_library}
  COMMAND ${CMAKE_COMMAND} -E env
    CXX=${CMAKE_CXX_COMPILER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY} AR=${CMAKE_AR}
    sh ${PROJECT_SOURCE_DIR}/cmake/make-static.sh
    ${static_library} "$<FILTER:${runtime_objects},INCLUDE,[.]o$>" $<TARGET_OBJECTS:mycudart_static_parts>
    ${MYCUDART_ZSTD} ${MYCUDART_LZ4} ${MYCUDART_IBERTY}
  DEPENDS mycudart mycudart_static_parts ${PROJECT_SOURCE_DIR}/cmake/make-static.sh
  COMMENT "Linking static library libmycudart_static.a"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(mycudart_static ALL DEPENDS ${static_library})
include(cmake/mycudart-use.cmake)
mycudart_import_static(${static_library} ${PROJECT_SOURCE_DIR}/include GLOBAL)
add_dependencies(mycudart::static mycudart_static)
install(FILES ${static_library} DESTINATION lib/mycudart/${component} COMPONENT ${component})

# lib/mycudart/libcudart.so.13. In lib/ itself, ldconfig would hand it to every CUDA program on the
# machine.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/alias.cc CONTENT "")
add_library(mycudart_alias SHARED ${PROJECT_BINARY_DIR}/alias.cc)
target_link_libraries(mycudart_alias PRIVATE
  -Wl,--push-state,--no-as-needed mycudart -Wl,--pop-state)
target_link_options(mycudart_alias PRIVATE LINKER:--version-script=${version_script},--as-needed)
set_target_properties(mycudart_alias PROPERTIES
  OUTPUT_NAME cudart SUFFIX .so.${MYCUDART_CUDA_MAJOR}
  INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON
  LIBRARY_OUTPUT_DIRECTORY ${MYCUDART_LIB_DIR}/mycudart)
install(TARGETS mycudart_alias LIBRARY DESTINATION lib/mycudart COMPONENT ${component})

# Makes and installs a link at that path under lib/.
function(mycudart_link path target component)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${MYCUDART_LIB_DIR}/${folder})
  file(CREATE_LINK ${target} ${MYCUDART_LIB_DIR}/${path} SYMBOLIC)
  install(FILES ${MYCUDART_LIB_DIR}/${path} DESTINATION lib/${folder} COMPONENT ${component})
endfunction()
mycudart_link(mycudart/${component}/libmycudart.so ../../${soname} ${component})
mycudart_link(mycudart/${component}/libcudart.so ../../${soname} ${component})
mycudart_link(mycudart/libmycudart_preload.so.${MYCUDART_CUDA_MAJOR} ../${soname} ${component})
mycudart_link(mycudart/libmycudart_alias.so.${MYCUDART_CUDA_MAJOR} ${cudart_soname} ${component})
mycudart_link(mycudart/libcudart.so ../${soname} common)
mycudart_link(libmycudart_static.a mycudart/${component}/libmycudart_static.a common)

install(DIRECTORY include/mycudart DESTINATION include)
