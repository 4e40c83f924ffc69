// What the CPU device leaves for `mycudart debug --cpu` and `profile --cpu`, in a private folder.
// Both ends are of one release, and nothing of it is kept.
#pragma once
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"

namespace mycudart {

// The value of MYCUDART_CPU_WATCH.
struct WatchRequest {
  enum class Mode : char { kOff = 0, kChecks = 'c', kChecksAndNans = 'n', kCounts = 'p' };

  static WatchRequest Parse(std::string_view text) {
    WatchRequest request;
    const size_t colon = text.find(':');
    if (colon == 0 || colon == std::string_view::npos) return request;
    std::from_chars(text.begin() + 1, text.begin() + colon, request.hang_milliseconds);
    request.mode = static_cast<Mode>(text.front());
    request.folder = text.substr(colon + 1);
    return request;
  }
  std::string Text() const {
    return Concat(std::string(1, static_cast<char>(mode)), hang_milliseconds, ":", folder);
  }

  // All processes append their findings, allocations and frees to this file.
  std::string Log() const { return folder + "/log"; }

  Mode mode = Mode::kOff;
  uint64_t hang_milliseconds = 0;
  std::string folder;  // Each kernel's counts have a file here, whose name ends in ".counts".
};

// A field that is absent is empty.
using Record = std::map<std::string, std::string>;

// Each key and each value is its length, a space and its bytes. An empty key ends the record.
inline std::string Encode(const Record& record) {
  std::string bytes;
  for (const auto& [key, value] : record)
    bytes += Concat(key.size(), " ", key, value.size(), " ", value);
  return bytes + "0 ";
}

// Takes the first record out of `bytes`, if it is there in full.
inline std::optional<Record> TakeRecord(std::string_view& bytes) {
  std::string_view rest = bytes;
  const auto take = [&]() -> std::optional<std::string> {
    size_t size = 0;
    const size_t start = std::from_chars(rest.begin(), rest.end(), size).ptr - rest.begin() + 1;
    if (start > rest.size() || size > rest.size() - start) return std::nullopt;
    return std::string(std::exchange(rest, rest.substr(start + size)).substr(start, size));
  };
  Record record;
  while (const std::optional<std::string> key = take()) {
    if (key->empty()) return bytes = rest, record;
    const std::optional<std::string> value = take();
    if (!value) break;
    record[*key] = *value;
  }
  return std::nullopt;
}

}  // namespace mycudart
