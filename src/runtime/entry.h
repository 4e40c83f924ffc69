// What every exported function does around its body: start the runtime, make a context current,
// stop exceptions and record the last error.
#pragma once
#include <absl/functional/function_ref.h>
#include <cuda_runtime_api.h>

#include <exception>
#include <string>
#include <utility>

#include "driver/functions.h"
#include "driver/mirror.h"
#include "runtime/args.h"
#include "runtime/context.h"
#include "runtime/process.h"
#include "versions/names.h"

#define MYCUDART_EXPORT extern "C" [[gnu::visibility("default")]]

namespace mycudart {

// What must be there before a body runs.
enum class Needs : uint8_t {
  kStart,         // A runtime that has started, if only in the parent of this process.
  kDriver,        // A driver to call.
  kNamedContext,  // The same, for a call on a context that it is given. A reset one is not revived.
  kContext,       // A current context.
  kKernel,        // The same, but the body's GetFunction does that, which saves a driver call.
};

// Makes `error` the thread's last error, and returns it.
[[gnu::cold]] cudaError_t RecordError(cudaError_t error);

// The whole of a function that NVIDIA exports, but does not document.
cudaError_t RefuseUndocumented(const char* name = __builtin_FUNCTION());

namespace internal {

using Body = absl::FunctionRef<Status()>;
using Encoder = absl::FunctionRef<std::string(bool succeeded)>;

[[gnu::cold]] cudaError_t RunSlowPath(Needs needs, Body body, const char* name, Encoder encode);
[[gnu::cold]] cudaError_t HandleFailure(Status status, Needs needs, Body body, const char* name);
[[gnu::cold]] cudaError_t ToError(const std::exception& exception);

// Not catch (...): pthread_cancel unwinds through here, and must not be stopped.
[[gnu::always_inline]] inline Status Run(Needs needs, const auto& body) try {
  if (needs == Needs::kContext) RETURN_IF_ERROR(EnsureContext());
  return body();
} catch (const std::exception& exception) {
  return ToError(exception);
}

}  // namespace internal

// Runs `body`, which returns a Status or either kind of error code. It may run a second time, after
// the driver has found the context reset.
template <Needs needs = Needs::kContext, typename Body>
[[gnu::always_inline]] inline cudaError_t Entry(const auto& args, const Body& body) {
  // The rare paths get copies, so that the captures can stay in registers on the usual one.
  if (slow_path.load(std::memory_order_acquire) != 0) [[unlikely]] {
    return internal::RunSlowPath(needs, Body(body), args.name, decltype(args.encode)(args.encode));
  }
  const Status status = internal::Run(needs, body);
  if (status.ok()) [[likely]]
    return cudaSuccess;
  return internal::HandleFailure(status, needs, Body(body), args.name);
}

// The stream that a _ptsz function means by `stream`.
inline cudaStream_t PerThread(cudaStream_t stream) {
  return stream == nullptr ? cudaStreamPerThread : stream;
}

}  // namespace mycudart
