// The driver's calls other than queries and launches, whose start and end only the shim sees. The
// journal has those that have not returned. A recording has those that may wait, or were slow.
#pragma once
#include <optional>

#include "layers/driver_function.h"
#include "layers/tracker/storage.h"
#include "trace/format/record.h"

namespace mycudart::layers::tracker {

void BeginCall(const DriverFunction& function) noexcept;
void EndCall(const DriverFunction& function, CUresult result) noexcept;

// The same for cuInit, which comes before the layers start. Only `mycudart debug` learns of it.
void BeginInit() noexcept;
void EndInit() noexcept;

// What only the wrapper of this thread's call knows, for the recorder.
struct CallDetails {
  std::optional<CUstream> stream{};
  trace::Transfer transfer{};
  uint64_t host_function = 0;
  bool has_compiled = false;
};
inline constinit thread_local CallDetails this_call;

// Says what the thread's call waits for. See journal::Call.
void NoteAwaited(uint32_t stream, uint64_t context);

}  // namespace mycudart::layers::tracker
