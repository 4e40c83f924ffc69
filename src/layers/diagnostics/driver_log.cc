// Since CUDA 12.9 the driver logs each refusal, as lines of "[time][thread][CUDA][E] text". The
// last is "Returning 1 (...) from cuName", and the reason, if it gives one, comes just before.
#include <pthread.h>

#include <utility>

#include "base/settings.h"
#include "layers/diagnostics/wrappers.h"

namespace mycudart::layers::diagnostics {

std::string ReadDriversReason() {
  if (IsCpuDeviceChosen()) return {};  // It keeps no log, and would say so.
  std::string log(25600, '\0');        // The most that it keeps.
  size_t size = log.size();
  if (decltype(driver::cuLogsDumpToMemory)::Find() == nullptr ||
      !below(driver::cuLogsDumpToMemory, nullptr, log.data(), &size, 0).ok())
    return {};
  const std::string mark = Concat("][", pthread_self(), "][CUDA][E] ");
  std::string_view reason;
  std::string_view last;
  for (std::string_view rest = std::string_view(log).substr(0, size); !rest.empty();) {
    const std::string_view line = TakeUntil(rest, '\n');
    if (const size_t at = line.find(mark); at < line.size())
      reason = std::exchange(last, line.substr(at + mark.size()));
  }
  const bool has_reason = last.starts_with("Returning ") && !reason.starts_with("Returning ");
  return has_reason ? Printable(reason) : "";
}

}  // namespace mycudart::layers::diagnostics
