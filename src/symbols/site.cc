#include "symbols/site.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace mycudart::symbols {
namespace {

// More than any site has. A file that is left out is copied, so this bounds the memory.
constexpr size_t kMostFramesInSite = 128;

constexpr char kUsersMark = 'u';
constexpr char kLibrarysMark = 'l';

}  // namespace

// No path has a null character, so that begins each part. A file is left out if it comes again.
std::string SiteOf(const Stack& stack) {
  const std::string null(1, '\0');
  std::string site = stack.line;
  std::string_view latest;
  const auto add = [&](std::string_view file, const std::string& place) {
    site += Concat(null, file == latest ? "" : file, null, place);
    latest = file;
  };
  for (const auto& [file, address] : stack.native) add(file, Concat(address));
  for (const auto& [file, line, function, is_users] : stack.python)
    add(file, Concat(std::string(1, is_users ? kUsersMark : kLibrarysMark), line, " ", function));
  return site;
}

Stack StackOf(const std::string& site) {
  Stack stack{PythonLineOf(site), {}, {}};
  size_t start = stack.line.size();
  const auto next_part = [&] {
    const std::string_view part = site.c_str() + std::min(start + 1, site.size());
    start += part.size() + 1;
    return part;
  };
  std::string file;
  for (size_t count = 0; start < site.size() && count < kMostFramesInSite; ++count) {
    if (const std::string_view named = next_part(); !named.empty()) file = named;
    const std::string place(next_part());
    if (place.starts_with(kUsersMark) || place.starts_with(kLibrarysMark)) {
      stack.python.push_back({file, std::strtoull(place.c_str() + 1, nullptr, 10),
                              place.substr(place.find(' ') + 1), place.starts_with(kUsersMark)});
    } else {
      stack.native.push_back({file, std::strtoull(place.c_str(), nullptr, 10)});
    }
  }
  return stack;
}

}  // namespace mycudart::symbols
