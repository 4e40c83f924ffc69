// The command's side of MYCUDART_CPU.
#pragma once
#include <string>
#include <vector>

#include "base/settings.h"
#include "cli/commands.h"
#include "image/target.h"

namespace mycudart::cli {

// Those of the GPUs that the CPU device is to stand for.
inline std::vector<int> CpuArchitectures() {
  if (settings::kCpu.IsOn()) return {90};
  std::vector<int> architectures;
  std::string_view list = settings::kCpu.Value();
  do {
    const std::string_view name = TakeUntil(list, ',');
    const std::optional<int> architecture = image::ParseArchitecture(name);
    if (!architecture) {
      throw Failure(Concat("--cpu and MYCUDART_CPU take architectures such as sm_86,sm_90, not \"",
                           name, "\""),
                    2);
    }
    architectures.push_back(*architecture);
  } while (!list.empty());
  return architectures;
}

}  // namespace mycudart::cli
