// PTX as an image, from its outline.
#include <algorithm>

#include "image/contents.h"
#include "image/kernel_info.h"
#include "ptx/outline.h"

namespace mycudart::image {

Contents ReadPtx(Bytes ptx) {
  const size_t end = AsText(ptx).find('\0');
  if (end == std::string_view::npos) throw Malformed("the PTX is cut off (it has no final NUL)");
  const ptx::Outline outline = ptx::ReadOutline(AsText(ptx.first(end)));
  Contents contents;
  contents.architecture = static_cast<int>(ptx::NumberIn(outline.target));
  // PTX 9.n is that of CUDA 13.n. Before that, the two counted differently.
  if (outline.version.size() == 3 && outline.version.starts_with("9."))
    contents.toolkit = 13000 + 10 * static_cast<int>(ptx::NumberIn(outline.version.substr(2)));
  for (const ptx::Outline::Kernel& kernel : outline.kernels)
    contents.kernels.push_back(kernel.name);
  for (const ptx::Declaration& variable : outline.variables)
    contents.variables.push_back({variable.name, variable.size, variable.is_managed});
  return contents;
}

std::vector<KernelInfo> ReadPtxKernels(Bytes ptx) {
  constexpr uint64_t kMostBytes = 1 << 24;  // Far above what any GPU takes, which is 32,764.
  const ptx::Outline outline = ptx::ReadOutline(AsText(ptx).substr(0, AsText(ptx).find('\0')));
  if (!outline.problem.empty()) throw Malformed(outline.problem);
  std::vector<KernelInfo> kernels;
  for (const auto& [name, parameters, text_size] : outline.kernels) {
    KernelInfo& kernel = kernels.emplace_back(KernelInfo{name, {}, {}, text_size});
    uint64_t end = 0;
    for (const ptx::Declaration& parameter : parameters) {
      if (std::max({end, parameter.size, parameter.alignment}) > kMostBytes)
        throw Malformed("a kernel's parameters are too large");
      const uint64_t offset =
          (end + parameter.alignment - 1) / parameter.alignment * parameter.alignment;
      kernel.parameters.push_back(
          {static_cast<uint32_t>(offset), static_cast<uint32_t>(parameter.size)});
      end = offset + parameter.size;
    }
  }
  return kernels;
}

}  // namespace mycudart::image
