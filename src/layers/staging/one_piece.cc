#include "layers/staging/one_piece.h"

#include <cstring>

#include "driver/mirror.h"
#include "driver/streams.h"
#include "layers/devices.h"
#include "layers/helpers.h"

namespace mycudart::layers::staging {
namespace {

void CopyTogether(void* to, const void* from, size_t count, int helpers) {
  constexpr size_t kPiece = 64 << 10;
  Share((count + kPiece - 1) / kPiece, helpers, [=](size_t piece) {
    const size_t at = piece * kPiece;
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at,
                std::min(kPiece, count - at));
  });
}

}  // namespace

bool OnePiece::IsRingInUse() {
  is_pending_ = is_pending_ && context_id_ == CurrentContextId() &&
                below(driver::cuEventQuery, event_) == cudaErrorNotReady;
  return is_pending_;
}

Status OnePiece::PrepareEvent() {
  const uint64_t id = CurrentContextId();
  const bool sleeps = WaitsBySleeping();
  if (event_ != nullptr && id == context_id_) {
    if (sleeps == sleeps_) return cudaSuccess;
    below(driver::cuEventDestroy, event_).IgnoreError();
  }
  event_ = nullptr;
  context_id_ = id;
  sleeps_ = sleeps;
  return below(driver::cuEventCreate, &event_,
               CU_EVENT_DISABLE_TIMING | (sleeps ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT));
}

// For what it has now, and not for what another thread gives it later.
Status OnePiece::WaitFor(CUstream stream) const {
  RETURN_IF_ERROR(below(driver::cuEventRecord, event_, stream));
  return below(driver::cuEventSynchronize, event_);
}

std::optional<Status> OnePiece::Run(const Transfer& transfer, CUstream stream, bool is_async,
                                    Ring& ring, int helpers) {
  const size_t count = transfer.box.bytes();
  void* host = Pointer(transfer.host.start);
  char* buffer = ring.slots.data();
  if (!PrepareEvent().ok()) return std::nullopt;
  if (!transfer.to_device) {
    if (!below(driver::cuMemcpyDtoHAsync, buffer, transfer.device.start, count, stream).ok())
      return std::nullopt;
    const Status status = WaitFor(stream);
    if (status.ok()) CopyTogether(host, buffer, count, helpers);
    return status;
  }

  // The stream's earlier work may write the program's memory. Whether an asynchronous copy waits
  // for that is the driver's to say.
  if (!(is_async ? below(driver::cuStreamQuery, stream) : WaitFor(stream)).ok())
    return std::nullopt;
  CopyTogether(buffer, host, count, helpers);
  // Asked again, since this has taken time: a graph must not get a copy from the ring.
  if (!TakesWork(stream) ||
      !below(driver::cuMemcpyHtoDAsync, transfer.device.start, buffer, count, stream).ok())
    return std::nullopt;
  if (!is_async) return WaitFor(stream);
  is_pending_ = true;
  return below(driver::cuEventRecord, event_, stream);
}

}  // namespace mycudart::layers::staging
