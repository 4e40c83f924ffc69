#include "trace/view.h"

#include <cstring>

#include "base/text.h"
#include "symbols/kernel_name.h"

namespace mycudart::trace {
namespace {

std::string AnyOf(const std::vector<std::string>& patterns) {
  std::string text;
  for (const std::string& pattern : patterns)
    text += Concat(text.empty() ? "\"" : " or \"", pattern, "\"");
  return text;
}

}  // namespace

// A pattern may have been copied from any form in which the name is shown.
bool View::Shows(const std::string& mangled) const {
  if (!HidesKernels()) return true;
  const std::string name = symbols::DemangledName(mangled);
  const std::string forms = Concat(mangled, "\n", name, "\n", symbols::ReadableName(name));
  const auto matches = [&](const std::string& pattern) {
    return strcasestr(forms.c_str(), pattern.c_str()) != nullptr;
  };
  return (kernels.empty() || std::ranges::any_of(kernels, matches)) &&
         std::ranges::none_of(excluded, matches);
}

std::string View::DescribePatterns() const {
  if (!HidesKernels()) return {};
  return Concat(kernels.empty() ? "" : " with " + AnyOf(kernels),
                kernels.empty() || excluded.empty() ? "" : " and",
                excluded.empty() ? "" : " without " + AnyOf(excluded), " in its name");
}

}  // namespace mycudart::trace
