# How everything in the project is compiled.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -ffunction-sections -fdata-sections -fno-plt -fsigned-char)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC bug 105329: a false alarm inside std::string.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # A plug-in that got such a symbol from the static runtime could never be unloaded.
  add_compile_options(-fno-gnu-unique)
else()
  add_compile_options(-Wno-deprecated-declarations)  # A false alarm inside libstdc++ 12's stable_sort.
endif()
if(MYCUDART_WERROR)
  add_compile_options(-Werror)
endif()
if(MYCUDART_COVERAGE)
  add_link_options(--coverage)
endif()
if(MYCUDART_SANITIZE)
  # C callers may pass any number as an enum.
  add_compile_options(-fsanitize=${MYCUDART_SANITIZE} -fno-sanitize=enum -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${MYCUDART_SANITIZE})
else()
  set(MYCUDART_OWN_LIBSTDCXX -static-libstdc++ LINKER:-z,defs)
endif()

# For a library that is loaded into the user's processes. Whatever it needed beside the C library
# would take the place of their own version of that.
function(mycudart_self_contained target)
  if(NOT MYCUDART_SANITIZE)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:mycudart_unwind>)
    target_link_options(${target} PRIVATE ${MYCUDART_OWN_LIBSTDCXX} -static-libgcc LINKER:--as-needed)
  endif()
endfunction()

# For a target that spends its time parsing headers. An editor may want -DCMAKE_UNITY_BUILD=OFF.
function(mycudart_unity target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 24)
  endif()
endfunction()

# The build tree is laid out like an installation, so that either can be used as a prefix.
set(MYCUDART_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(MYCUDART_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME common)
