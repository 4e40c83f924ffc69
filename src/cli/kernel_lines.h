// The fields by which the CPU device's records name a line of a kernel.
#pragma once
#include <cstdlib>
#include <string>

#include "cli/native_symbols.h"
#include "output/records.h"

namespace mycudart::cli {

inline uint64_t NumberIn(Record& record, const std::string& key) {
  return std::strtoull(record[key].c_str(), nullptr, 10);
}

inline std::string KernelLineIn(Record& record, const std::string& prefix = "") {
  const std::string &file = record[prefix + "file"], &line = record[prefix + "line"];
  return file.empty() ? Concat("line ", line, " of the PTX") : ShortenPath(Concat(file, ":", line));
}

}  // namespace mycudart::cli
