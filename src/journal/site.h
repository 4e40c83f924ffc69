// Where in the program a call was made, as the journal has it: either a Python line such as
// "train.py:88", or native frames, which only `mycudart debug` and `status` can turn into a line.
#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/text.h"

namespace mycudart::journal {

struct Frame {
  std::string file;      // The program or a shared library.
  uint64_t address = 0;  // Of the call, as the file was linked.
};

// No path has a null character, so that begins each part. A file is left out if it comes again.
inline std::string SiteOf(const std::vector<Frame>& frames) {
  const std::string null(1, '\0');
  std::string site;
  for (size_t i = 0; i < frames.size(); ++i) {
    const bool is_same = i != 0 && frames[i].file == frames[i - 1].file;
    site += Concat(null, is_same ? "" : frames[i].file, null, frames[i].address);
  }
  return site;
}

// The innermost first. None for a Python line.
inline std::vector<Frame> FramesOf(const std::string& site) {
  std::vector<Frame> frames;
  for (size_t start = 0; start < site.size() && site[start] == '\0';) {
    Frame& frame = frames.emplace_back(Frame{site.c_str() + start + 1});
    start = std::min(start + frame.file.size() + 2, site.size());
    if (frame.file.empty() && frames.size() > 1) frame.file = frames[frames.size() - 2].file;
    frame.address = std::strtoull(site.c_str() + start, nullptr, 10);
    start = site.find('\0', start);
  }
  return frames;
}

// Turns a site into text, which is empty if the place is unknown. For a launch, `kernel` is the
// mangled name, since nvcc's host stub of that name is not the place.
using DescribeSite = std::function<std::string(const std::string& site, const std::string& kernel)>;

inline std::string PythonLineOnly(const std::string& site, const std::string& /*kernel*/) {
  return site.starts_with('\0') ? "" : site;
}

}  // namespace mycudart::journal
