// The result of every internal call: a cudaError_t that cannot be dropped.
#pragma once
#include <cuda.h>
#include <driver_types.h>

#include "errors/errors.h"

namespace mycudart {

class [[nodiscard]] Status {
 public:
  // Implicit, so that a function can return either kind of code.
  constexpr Status(cudaError_t code) : code_(code) {}
  Status(CUresult result) : code_(cudaSuccess) {
    if (result != CUDA_SUCCESS) [[unlikely]]
      code_ = Translate(result);
  }

  constexpr bool ok() const { return code_ == cudaSuccess; }
  constexpr cudaError_t code() const { return code_; }
  constexpr CUresult result() const { return static_cast<CUresult>(code_); }
  constexpr bool operator==(cudaError_t code) const { return code_ == code; }

  // For clean-up, where a second failure would change nothing.
  constexpr void IgnoreError() const {}

 private:
  cudaError_t code_;
};

// An error that a kernel caused while it ran, and that every later call reports.
inline bool IsDeviceFault(Status status) {
  switch (status.code()) {
    case cudaErrorContained:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorTensorMemoryLeak:
      return true;
    default:
      return false;
  }
}

}  // namespace mycudart

#define RETURN_IF_ERROR(expression)                                                  \
  do {                                                                               \
    if (const ::mycudart::Status status_ = (expression); !status_.ok()) [[unlikely]] \
      return status_;                                                                \
  } while (false)
