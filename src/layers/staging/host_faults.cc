#include "layers/staging/host_faults.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "base/pages.h"
#include "driver/mirror.h"
#include "layers/helpers.h"

namespace mycudart::layers::staging {
namespace {

bool IsHandled(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL;
}

// An emulator may accept any advice, and do nothing.
bool AreFaultsReported() {
  static const bool are_reported = [] {
    void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return false;
    const bool is_refused = !TakeFaults(page, 1, /*for_writing=*/false);
    munmap(page, 1);
    return is_refused;
  }();
  return are_reported;
}

}  // namespace

bool MayReachFaultHandler(const Transfer& transfer) {
  if (!IsHandled(SIGSEGV) && !IsHandled(SIGBUS)) return false;
  const size_t span = transfer.SpanOf(transfer.host);
  // Wide gaps between rows would take memory that the copy does not.
  return span > 2 * transfer.box.bytes() || !AreFaultsReported() ||
         !TakeFaults(Pointer(transfer.host.start), span, /*for_writing=*/!transfer.to_device);
}

// Memory that has just been allocated has no pages, and getting them one by one takes several times
// as long as the copy. All of a plain copy's destination is about to be written in any case.
void PrepareDestination(const Transfer& transfer, int helpers) {
  const size_t size = transfer.box.bytes();
  if (transfer.to_device || size < 2 * kHugePage || transfer.SpanOf(transfer.host) != size) return;
  const size_t page = getpagesize();
  unsigned char is_resident = 1;
  mincore(Pointer((transfer.host.start + size / 2) / page * page), 1, &is_resident);
  if ((is_resident & 1) == 0) Populate(Pointer(transfer.host.start), size, helpers);
}

}  // namespace mycudart::layers::staging
