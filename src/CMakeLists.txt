# Each layer is the sources in its folder. Includes point one way:
#   crt, api -> runtime -> driver, image -> base
function(mycudart_layer name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(mycudart_${name} OBJECT ${sources})
  target_link_libraries(mycudart_${name} PUBLIC mycudart_headers)
endfunction()

foreach(layer base image driver runtime api dryrun)
  mycudart_layer(${layer} ${layer})
endforeach()
mycudart_layer(crt ${PROJECT_SOURCE_DIR}/crt)
set_target_properties(mycudart_dryrun PROPERTIES CXX_VISIBILITY_PRESET default)

# For everything beside the runtime that reads images.
add_library(mycudart_reader STATIC $<TARGET_OBJECTS:mycudart_base> $<TARGET_OBJECTS:mycudart_image>)
target_link_libraries(mycudart_reader
  PUBLIC mycudart_headers ${MYCUDART_ZSTD} ${MYCUDART_LZ4} ${MYCUDART_ELF})

# bin/mycudart
mycudart_layer(cli cli)
target_link_libraries(mycudart_cli PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(mycudart_cli PRIVATE MYCUDART_VERSION="${PROJECT_VERSION}")
add_executable(mycudart_command)
target_link_libraries(mycudart_command PRIVATE mycudart_cli mycudart_driver mycudart_reader ${CMAKE_DL_LIBS})
set_target_properties(mycudart_command PROPERTIES
  OUTPUT_NAME mycudart RUNTIME_OUTPUT_DIRECTORY ${MYCUDART_BIN_DIR})
install(TARGETS mycudart_command RUNTIME DESTINATION bin)
