// A recording as JSON in the Trace Event format, which Perfetto opens. It is written as it is read.
#pragma once
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <ostream>

#include "trace/process_model.h"

namespace mycudart::cli {

inline constexpr std::string_view kTimelineStart = "{\"traceEvents\":[";

class PerfettoWriter {
 public:
  PerfettoWriter(std::ostream& out, trace::View view) : out_(out), view_(std::move(view)) {}
  void Add(const trace::Event& event);
  void Finish();

 private:
  uint64_t Track(uint32_t process, const std::string& name, uint64_t thread = 0);
  void Write(const nlohmann::json& item);

  std::ostream& out_;
  trace::View view_;
  std::unordered_map<uint32_t, trace::ProcessModel> processes_;
  std::map<std::pair<uint32_t, std::string>, uint64_t> tracks_;
  bool begun_ = false;
};

}  // namespace mycudart::cli
