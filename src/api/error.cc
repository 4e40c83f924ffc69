// Error handling.

#include "errors/errors.h"
#include "runtime/entry.h"

using namespace mycudart;

// Starts the runtime, like any other call. So a failed start is the last error every time.
MYCUDART_EXPORT cudaError_t cudaPeekAtLastError() {
  return Entry<Needs::kStart>(Args(), [] { return this_thread.last_error; });
}

MYCUDART_EXPORT cudaError_t cudaGetLastError() {
  const cudaError_t error = Entry<Needs::kStart>(Args(), [] { return this_thread.last_error; });
  if (error != cudaSuccess) this_thread.last_error = cudaSuccess;
  return error;
}

MYCUDART_EXPORT const char* cudaGetErrorName(cudaError_t error) { return ErrorName(error); }

MYCUDART_EXPORT const char* cudaGetErrorString(cudaError_t error) { return ErrorText(error); }
