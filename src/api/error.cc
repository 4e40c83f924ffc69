// Error handling.
#include <utility>

#include "base/errors.h"
#include "runtime/entry.h"

using namespace mycudart;

// Starts the runtime, like any other call. So a failed start is the last error every time.
MYCUDART_EXPORT cudaError_t cudaPeekAtLastError() {
  Entry<Needs::kStart>([] { return cudaSuccess; });
  return this_thread.last_error;
}

MYCUDART_EXPORT cudaError_t cudaGetLastError() {
  Entry<Needs::kStart>([] { return cudaSuccess; });
  return std::exchange(this_thread.last_error, cudaSuccess);
}

MYCUDART_EXPORT const char* cudaGetErrorName(cudaError_t error) { return ErrorName(error); }

MYCUDART_EXPORT const char* cudaGetErrorString(cudaError_t error) { return ErrorText(error); }
