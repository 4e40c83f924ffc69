#include "cli/site.h"

#include <algorithm>

#include "base/text.h"

namespace mycudart::cli {

std::string Site::Label() const {
  // A call such as model(x) or F.relu(x) has one or two frames inside it.
  const bool says_little = !node.empty() || (is_python && inner > 2);
  return !says_little ? line : line.empty() ? stack.front() : Concat(line, ", in ", stack.front());
}

std::vector<std::string> Site::ShortStack() const {
  constexpr size_t kMostInner = 5;
  constexpr size_t kMostOuter = 3;
  std::vector<std::string> frames;
  for (size_t i = inner != 0 ? 0 : 1; i < std::min(stack.size(), inner + kMostOuter); ++i) {
    if (i < kMostInner || i >= inner) frames.push_back((i == 0 ? "in " : "from ") + stack[i]);
    if (i == kMostInner && i < inner) frames.emplace_back("...");
  }
  return frames;
}

}  // namespace mycudart::cli
