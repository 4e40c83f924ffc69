// Reading a recording for a report: only the chosen part of the run, and as often as it needs.
#pragma once
#include <absl/functional/function_ref.h>

#include "cli/report/unfinished_work.h"
#include "trace/format/reader.h"
#include "trace/view.h"

namespace mycudart::cli {

class Playback {
 public:
  // `process` counts processes from 0, and an exec begins a new one.
  using Visit = absl::FunctionRef<void(const trace::Event& event, size_t process)>;

  Playback(std::istream& file, trace::View view, bool shows_progress)
      : file_(file), view_(std::move(view)), shows_progress_(shows_progress) {}

  // Throws trace::Unreadable.
  void Replay(Visit visit);

  const trace::View& view() const { return view_; }

  // These are known after the first Replay.
  const trace::ReadResult& result() const { return result_; }
  const UnfinishedWork& unfinished() const { return unfinished_; }

 private:
  std::istream& file_;
  trace::View view_;
  bool shows_progress_;
  int passes_ = 0;
  trace::ReadResult result_;
  UnfinishedWork unfinished_;
};

}  // namespace mycudart::cli
