// NVIDIA's runtime exports these, but no header declares them and nvcc emits no call to them. They
// exist so that whatever links to them still loads.
#include <atomic>

#include "base/log.h"
#include "base/text.h"
#include "runtime/entry.h"

using namespace mycudart;

namespace {

cudaError_t NotSupported(const char* name = __builtin_FUNCTION()) {
  static constinit std::atomic<bool> reported{false};
  const Status status = internal::Run(Needs::kStart, [=] {
    if (!reported.exchange(true)) {
      Log(LogLevel::kError, Concat(name, " is not supported: NVIDIA does not document it"));
    }
    return cudaErrorNotSupported;
  });
  return RecordError(status.code());
}

}  // namespace

MYCUDART_EXPORT cudaError_t __cudaGetProcAddress() { return NotSupported(); }

MYCUDART_EXPORT cudaError_t __cudaRegisterHostVar() { return NotSupported(); }

MYCUDART_EXPORT cudaError_t __cudaRegisterUnifiedTable() { return NotSupported(); }
