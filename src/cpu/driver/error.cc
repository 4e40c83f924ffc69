// The names and texts of results.
#include "cpu/driver/machine.h"
#include "errors/errors.h"

using namespace mycudart::standin;

CUresult cuGetErrorName(CUresult error, const char** name) {
#define ERROR(known) \
  if (error == (known)) return Answer(name, #known);
#include "driver_errors.inc"
#undef ERROR
  Answer(name, nullptr);
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  RETURN_IF_FAILED(cuGetErrorName(error, text));
  return Answer(text, mycudart::ErrorText(mycudart::Translate(error)));
}
