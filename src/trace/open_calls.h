// Finds the calls of a recording that never returned.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "trace/format/record.h"

namespace mycudart::trace {

class OpenCalls {
 public:
  struct Entry {
    uint32_t process;
    uint32_t thread;
    uint64_t time;
    std::vector<std::string> names;  // The runtime's call, if it was recorded, and the driver's.
  };

  // Needs all events, in order.
  void Add(const Event& event) {
    const auto* start = std::get_if<CallStart>(&event.record);
    const auto* call = std::get_if<Call>(&event.record);
    const auto found = open_.find({event.process, event.thread});
    if (start != nullptr && found == open_.end()) {
      open_[{event.process, event.thread}] = {
          event.process, event.thread, event.time, {std::string(start->name)}};
    } else if (found != open_.end()) {
      std::vector<std::string>& names = found->second.names;
      if (start != nullptr && names.size() < kDeepest) names.emplace_back(start->name);
      if (std::holds_alternative<CallEnd>(event.record) ||
          (call != nullptr && call->name == names.back()))
        names.pop_back();
      if (names.empty()) open_.erase(found);
    }
  }

  // By process and thread.
  const auto& entries() const { return open_; }

 private:
  static constexpr size_t kDeepest = 8;
  std::map<std::pair<uint32_t, uint32_t>, Entry> open_;
};

}  // namespace mycudart::trace
