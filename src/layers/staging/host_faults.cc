#include "layers/staging/host_faults.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "driver/mirror.h"

namespace mycudart::layers::staging {
namespace {

bool IsHandled(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL;
}

// Has the kernel take each page's fault now. It returns an error where an access would raise a
// signal, and also before Linux 5.14, which lacks this advice.
bool Populate(uintptr_t start, size_t size, bool for_writing) {
  constexpr int kPopulateRead = 22;
  constexpr int kPopulateWrite = 23;
  const size_t head = start % getpagesize();
  return madvise(Pointer(start - head), head + size,
                 for_writing ? kPopulateWrite : kPopulateRead) == 0;
}

}  // namespace

bool MayReachFaultHandler(const Transfer& transfer) {
  if (!IsHandled(SIGSEGV) && !IsHandled(SIGBUS)) return false;
  const size_t span = transfer.SpanOf(transfer.host);
  // Wide gaps between rows would take memory that the copy does not.
  return span > 2 * transfer.box.bytes() ||
         !Populate(transfer.host.start, span, /*for_writing=*/!transfer.to_device);
}

}  // namespace mycudart::layers::staging
