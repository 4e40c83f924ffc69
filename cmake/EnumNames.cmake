# generated/enum_names.inc: a NameOf function for each enum of the runtime's API, for trace/format/value.h.
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE options)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -P -x c++ /dev/null ${options} -include driver_types.h
  OUTPUT_VARIABLE declarations COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "enum [^{};]*{[ \n]*cuda[^};]*" enums "${declarations}")
set(functions "")
foreach(enum ${enums})
  string(REGEX MATCHALL "[{,][ \n]*cuda[A-Za-z0-9_]+" names "${enum}")
  list(TRANSFORM names REPLACE "[{, \n]" "")
  list(GET names 0 first)
  list(TRANSFORM names REPLACE ".+" "  if (value == \\0) return \"\\0\"@end@\n")
  string(JOIN "" lines ${names})
  string(APPEND functions "inline const char* NameOf(decltype(${first}) value) {\n${lines}  return nullptr@end@\n}\n")
endforeach()
string(REPLACE "@end@" ";" functions "${functions}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/enum_names.inc CONTENT "${functions}")
target_include_directories(mycudart_headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)

# generated/driver_errors.inc: ERROR(name) for each of the driver's results, for the stand-in driver.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -P -x c++ /dev/null ${options} -include cuda.h
  OUTPUT_VARIABLE declarations COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "CUDA_(SUCCESS|ERROR_[A-Z0-9_]+)" names "${declarations}")
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE ".+" "ERROR(\\0)\n")
string(JOIN "" lines ${names})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/driver_errors.inc CONTENT "${lines}")
