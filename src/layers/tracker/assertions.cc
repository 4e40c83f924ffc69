#include "layers/tracker/assertions.h"

#include "base/guarded.h"
#include "driver/streams.h"
#include "layers/code.h"
#include "layers/memory.h"
#include "layers/tracker/storage.h"

namespace mycudart::layers::tracker {
namespace {

// A reset unpins it again.
Status FindOnDevice(CUdeviceptr* address) {
  auto& running = TheJournal().running;
  if (!Memory(running.data()).IsPinned()) {
    const OutsideCaptures outside_captures;
    RETURN_IF_ERROR(below(driver::cuMemHostRegister, running.data(), sizeof running,
                          CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
  }
  return driver::cuMemHostGetDevicePointer(address, running.data(), 0);
}

}  // namespace

bool HasAssertions(KernelRecord& kernel) noexcept {
  if (kernel.has_assertions < 0) {
    Guarded([&] {
      kernel.has_assertions =
          IsAmong(&image::KernelUses::assertions, kernel).value_or(false) ? 1 : 0;
    });
  }
  return kernel.has_assertions > 0;
}

void MarkRunning(CUstream stream, uint32_t index, uint64_t launch) noexcept {
  CUdeviceptr running = 0;
  Guarded([&] {
    if (!FindOnDevice(&running).ok()) return;
    below(driver::cuStreamWriteValue32, stream, running + index * sizeof(uint32_t),
          static_cast<uint32_t>(launch), CU_STREAM_WRITE_VALUE_DEFAULT)
        .IgnoreError();
  });
}

}  // namespace mycudart::layers::tracker
