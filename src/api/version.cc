// Version management. Both calls succeed without a driver.
#include "runtime/entry.h"
#include "runtime/start.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaRuntimeGetVersion(int* version) {
  if (version == nullptr) return RecordError(cudaErrorInvalidValue);
  *version = CUDART_VERSION;
  return cudaSuccess;
}

MYCUDART_EXPORT cudaError_t cudaDriverGetVersion(int* version) {
  if (version == nullptr) return RecordError(cudaErrorInvalidValue);
  internal::Run(Needs::kStart, Start).IgnoreError();
  *version = driver::Version();
  return cudaSuccess;
}
