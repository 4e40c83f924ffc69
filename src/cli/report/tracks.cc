#include "cli/report/tracks.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace mycudart::cli {
namespace {

// Above any that Linux gives a process or a thread.
constexpr uint64_t kFirstOwnId = 10'000'000;

// More than a GPU runs kernels at once.
constexpr uint64_t kMostLanes = 1000;

double Microseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

Json EventOn(Track track, const char* phase, std::string_view name, uint64_t time,
             std::string_view detail) {
  Json item = Json::object();
  item["ph"] = phase;
  item["name"] = name;
  item["pid"] = track.group;
  item["tid"] = track.id;
  item["ts"] = Microseconds(time);
  if (!detail.empty()) item["args"]["detail"] = detail;
  return item;
}

}  // namespace

void Tracks::Write(const Json& item) {
  out_ << (std::exchange(has_begun_, true) ? "," : kTimelineStart) << "\n"
       << item.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (!out_) throw std::ios::failure("the timeline cannot be written");
}

void Tracks::Finish() { out_ << (has_begun_ ? "" : kTimelineStart) << "\n]}\n" << std::flush; }

void Tracks::NameGroup(uint64_t group, const std::string& name) {
  Write({{"ph", "M"}, {"name", "process_name"}, {"pid", group}, {"args", {{"name", name}}}});
}

uint64_t Tracks::NewGroup(const std::string& name) {
  NameGroup(kFirstOwnId - ++groups_, name);
  return kFirstOwnId - groups_;
}

Tracks::Lanes& Tracks::LanesOf(uint64_t group, const std::string& name, uint32_t thread) {
  const auto [entry, is_new] = lanes_.try_emplace({group, name});
  if (is_new) {
    entry->second.first_id = thread != 0 ? thread : kFirstOwnId + kMostLanes * ++id_blocks_;
    AddLane(group, name, entry->second);
  }
  return entry->second;
}

void Tracks::AddLane(uint64_t group, const std::string& name, Lanes& lanes) {
  Write({{"ph", "M"},
         {"name", "thread_name"},
         {"pid", group},
         {"tid", lanes.first_id + lanes.ends.size()},
         {"args",
          {{"name", lanes.ends.empty() ? name : Concat(name, " (", lanes.ends.size() + 1, ")")}}}});
  lanes.ends.push_back(0);
}

Track Tracks::Named(uint64_t group, const std::string& name, uint32_t thread) {
  return {group, LanesOf(group, name, thread).first_id};
}

Track Tracks::Free(uint64_t group, const std::string& name, uint64_t start, uint64_t end) {
  Lanes& lanes = LanesOf(group, name, 0);
  const size_t lane =
      std::ranges::find_if(lanes.ends, [=](uint64_t busy) { return busy <= start; }) -
      lanes.ends.begin();
  if (lane == kMostLanes) {
    lanes_.erase({group, name});  // So that the name begins anew, on other tracks.
    return Free(group, name, start, end);
  }
  if (lane == lanes.ends.size()) AddLane(group, name, lanes);
  lanes.ends[lane] = end;
  return {group, lanes.first_id + lane};
}

void Tracks::WriteSlice(Track track, std::string_view name, uint64_t start, uint64_t end,
                        std::string_view detail, const char* flow, uint64_t flow_id) {
  Json item = EventOn(track, "X", name, start, detail);
  item["dur"] = Microseconds(end - start);
  if (flow_id != 0) {
    item["bind_id"] = flow_id;
    item[flow] = true;
  }
  Write(item);
}

void Tracks::WriteMark(Track track, std::string_view name, uint64_t time, std::string_view detail) {
  Write(EventOn(track, "i", name, time, detail));
}

void Tracks::WriteCounter(uint64_t group, const char* name, const char* unit, uint64_t time,
                          uint64_t value) {
  Write({{"ph", "C"},
         {"name", name},
         {"pid", group},
         {"ts", Microseconds(time)},
         {"args", {{unit, value}}}});
}

}  // namespace mycudart::cli
