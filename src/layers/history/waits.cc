#include "layers/history/waits.h"

#include "base/guarded.h"
#include "base/settings.h"
#include "base/wait.h"
#include "driver/contexts.h"
#include "journal/debug_folder.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/history/allocations.h"
#include "layers/history/calls.h"
#include "layers/history/streams.h"

namespace mycudart::layers::history {
namespace {

// With core dumps on, the driver lets a short kernel that has faulted finish, and a wait for it
// succeed. It starts the dump up to 130 ms later, and a process that ends by then hides the fault.
// Only the work that is submitted next is held up, so this submits some.
Status AwaitDump(CUcontext context, CUstream stream) {
  if (IsAnyCaptureOpen()) return cudaSuccess;
  const auto start = std::chrono::steady_clock::now();
  const auto is_hopeless = [=] {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < std::chrono::seconds(1)) return false;
    const std::string dump =
        journal::DumpIn(std::getenv(settings::kDebugFolder.name) ?: "", getpid());
    return access(dump.c_str(), F_OK) != 0 || waited > std::chrono::minutes(1);
  };
  return InContext(context, [&] {
    const OutsideCaptures outside_captures;
    CUevent event = nullptr;
    RETURN_IF_ERROR(driver::cuEventCreate.Unwrapped(&event, CU_EVENT_DEFAULT));
    if (driver::cuEventRecord.Unwrapped(event, stream).ok()) {
      WaitUntil([&] {
        return driver::cuEventQuery.Unwrapped(event) != cudaErrorNotReady || is_hopeless();
      });
    }
    return driver::cuEventDestroy.Unwrapped(event);
  });
}

void AwaitAllDumps() {
  if (!IsDebugging() || IsForkedChild() || Get(TheJournal().header.fault) != 0) return;
  Guarded([] {
    for (CUcontext context : BusyContexts()) AwaitDump(context, nullptr).IgnoreError();
  });
}

CUresult WaitForStream(const auto& call, CUstream stream) {
  const StreamRecord* record = FindStream(stream);
  if (record == nullptr || !record->HasUnfinished()) return call();
  NoteAwaited(record->index(), 0);
  const journal::Time began = Tick();
  const CUresult result = call();
  if (result != CUDA_SUCCESS) return result;
  // If another thread has launched there meanwhile, this one must not wait for that.
  if (IsDebugging() && record->latest < began) {
    const uint64_t context = Get(TheJournal().streams[record->index()].context);
    Guarded([&] { AwaitDump(static_cast<CUcontext>(Pointer(context)), stream).IgnoreError(); });
  }
  FinishStream(*record, began);
  return result;
}

CUresult WaitForContext(const auto& call, CUcontext context) {
  NoteAwaited(0, Address(context));
  const uint64_t launches = Get(TheJournal().header.launches);
  const journal::Time began = Tick();
  const CUresult result = call();
  if (result != CUDA_SUCCESS) return result;
  if (IsDebugging() && Get(TheJournal().header.launches) == launches)
    Guarded([&] { AwaitDump(context, nullptr).IgnoreError(); });
  FinishContext(context, began);
  return result;
}

}  // namespace

void WatchWaits() {
  constexpr Layer kLayer = Layer::kHistory;
  constexpr auto kStream = [](auto next, auto meant, CUstream stream) {
    return WaitForStream([=] { return next(stream); }, meant(stream));
  };
  WrapTwins<kLayer>(driver::cuStreamSynchronize, driver::cuStreamSynchronize_ptsz, kStream);
  WrapTwins<kLayer>(driver::cuStreamQuery, driver::cuStreamQuery_ptsz, kStream);
  WrapTwins<kLayer>(driver::cuMemcpyDtoH, driver::cuMemcpyDtoH_ptds,
                    [](auto next, auto meant, void* dst, CUdeviceptr src, size_t count) {
                      const auto call = [=] { return next(dst, src, count); };
                      return count != 0 ? WaitForStream(call, meant(CUstream{})) : call();
                    });
  Wrap<kLayer>(driver::cuCtxSynchronize_v2, [](auto next, CUcontext context) {
    return WaitForContext([=] { return next(context); }, context ?: CurrentContext());
  });
  Wrap<kLayer>(driver::cuCtxSynchronize,
               [](auto next) { return WaitForContext(next, CurrentContext()); });
  Wrap<kLayer>(driver::cuStreamDestroy, [](auto next, CUstream stream) {
    ForgetStream(stream);
    return next(stream);
  });
  AfterContextEnds<kLayer>(
      [](CUcontext context) {
        ForgetContext(context);
        FreeAllOf(context);
      },
      [] { AwaitAllDumps(); });
  if (IsDebugging()) std::atexit(AwaitAllDumps);
}

}  // namespace mycudart::layers::history
