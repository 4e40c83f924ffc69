// The events of the Trace Event format, and the tracks that they lie on.
#pragma once
#include <map>
#include <ostream>
#include <vector>

#include "cli/json.h"

namespace mycudart::cli {

inline constexpr std::string_view kTimelineStart = "{\"traceEvents\":[";

// Perfetto shows tracks in groups, which the format calls processes, in the order of their ids.
struct Track {
  uint64_t group;
  uint64_t id;
};

class Tracks {
 public:
  explicit Tracks(std::ostream& out) : out_(out) {}

  void NameGroup(uint64_t group, const std::string& name);

  // A group for what is not a process.
  uint64_t NewGroup(const std::string& name);

  // For slices that nest. A thread's own track has the thread's id.
  Track Named(uint64_t group, const std::string& name, uint32_t thread = 0);

  // Perfetto drops a slice that overlaps another of its track and is not inside it. This returns
  // the first of several tracks of that name that is free from `start` on.
  Track Free(uint64_t group, const std::string& name, uint64_t start, uint64_t end);

  // An arrow leads from the slice that has an id's `flow_out` to each that has its `flow_in`.
  void WriteSlice(Track track, std::string_view name, uint64_t start, uint64_t end,
                  std::string_view detail, const char* flow = nullptr, uint64_t flow_id = 0);
  void WriteMark(Track track, std::string_view name, uint64_t time, std::string_view detail);
  void WriteCounter(uint64_t group, const char* name, const char* unit, uint64_t time,
                    uint64_t value);

  void Finish();

 private:
  struct Lanes {
    uint64_t first_id = 0;
    std::vector<uint64_t> ends;
  };

  Lanes& LanesOf(uint64_t group, const std::string& name, uint32_t thread);
  void AddLane(uint64_t group, const std::string& name, Lanes& lanes);
  void Write(const Json& item);

  std::ostream& out_;
  std::map<std::pair<uint64_t, std::string>, Lanes> lanes_;
  uint64_t groups_ = 0;
  uint64_t id_blocks_ = 0;
  bool has_begun_ = false;
};

}  // namespace mycudart::cli
