#include "cpu/checks/unset.h"

#include <deque>
#include <map>
#include <mutex>

namespace mycudart::cpu::checks {
namespace {

struct Origins {
  static Origins& Get() {
    static auto* const origins = new Origins;
    return *origins;
  }

  std::mutex mutex;
  std::map<std::pair<Place, uint32_t>, Origin> numbers;
  std::deque<Finding> findings;  // Each lacks only its user.
};

}  // namespace

Origin OriginOf(Lack lack, const Actor& reader, uint32_t made_at,
                const std::function<Whereabouts()>& memory) {
  constexpr size_t kMostOrigins = UINT16_MAX >> 1;
  const std::pair key(reader.place, lack == Lack::kWrite ? made_at : UINT32_MAX);
  static thread_local std::pair<std::pair<Place, uint32_t>, Origin> last;
  if (last.second != 0 && last.first == key) return last.second;
  Origins& origins = Origins::Get();
  const std::scoped_lock lock(origins.mutex);
  Origin& origin = origins.numbers[key];
  if (origin == 0 && origins.findings.size() < kMostOrigins) {
    origins.findings.push_back(
        lack == Lack::kWrite
            ? Finding{"unset memory",
                      "memory is read that was never written, and its value matters",
                      "Set it first. Neither cudaMalloc nor __shared__ gives zeros, and a copy's "
                      "size is in bytes",
                      reader,
                      {},
                      memory()}
            : Finding{"wrong mask",
                      "a shuffle reads a lane that takes no part, and its value matters",
                      "Have all lanes call it, with a neutral value where they have none", reader});
    origin = origins.findings.size();
  }
  last = {key, origin};
  return origin;
}

void ReportUnset(Origin origin, const Actor& user) {
  static thread_local Origin last = 0;
  if (origin == 0 || std::exchange(last, origin) == origin) return;
  std::unique_lock lock(Origins::Get().mutex);
  Finding finding = Origins::Get().findings[origin - 1];
  lock.unlock();
  finding.other = user;
  if (finding.actor && IsNews(finding.kind, *finding.actor, *finding.actor)) Report(finding);
}

}  // namespace mycudart::cpu::checks
