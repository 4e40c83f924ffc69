#include "cli/frameworks.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "symbols/libraries.h"

namespace mycudart::cli {
namespace {

// The part between those two, or nothing if `text` does not begin and end with them.
std::string_view Between(std::string_view text, std::string_view start, std::string_view end) {
  if (!text.starts_with(start) || !text.substr(start.size()).ends_with(end)) return {};
  return text.substr(start.size(), text.size() - start.size() - end.size());
}

std::string_view PoolOf(std::string_view file, std::string_view function) {
  const std::string_view name = symbols::FileName(file);
  // With that back end, each tensor is an allocation of the driver's.
  if (name.starts_with("libc10_cuda"))
    return HasAny(function, {"CudaMallocAsync"}) ? "" : kPyTorchsCache;
  if (HasAny(function, {"CachingHostAllocator"})) return "PyTorch's pool";
  if (HasAny(file, {"/cupy/cuda/memory.", "/cupy/cuda/pinned_memory."})) return "CuPy's pool";
  if (name.starts_with("xla_cuda_plugin")) return "JAX's pool";
  if (name.starts_with("libtensorflow")) return "TensorFlow's pool";
  if (name.starts_with("libonnxruntime")) return "ONNX Runtime's pool";
  // Such as cub::CachingDeviceAllocator::DeviceAllocate, or ggml_cuda_pool_leg::alloc. A pool of
  // threads or a network's pooling layer is something else.
  std::string words = absl::AsciiStrToLower(std::string(function.substr(0, function.find('<'))));
  std::erase(words, '_');
  const bool is_pool =
      HasAny(words, {"alloc"}) &&
      (words.starts_with("pool::") ||
       HasAny(words, {"caching", "arena", "::pool::", "poolallocator", "pooledallocator", "poolmem",
                      "mempool", "memorypool", "bufferpool", "blockpool", "cudapool", "devicepool",
                      "gpupool"}));
  return is_pool ? "a pool" : "";
}

}  // namespace

void RecogniseFrame(std::string_view file, std::string_view function, size_t depth, Site& site) {
  constexpr size_t kPoolDepth = 4;
  if (site.pool.empty() && depth < kPoolDepth) site.pool = PoolOf(file, function);
  if (!site.node.empty()) return;  // What lies outside it is autograd's engine.

  std::string_view node = Between(function, "torch::autograd::", "::apply");
  if (node.starts_with("generated::")) node.remove_prefix(node.find("::") + 2);
  if (const std::string_view custom = Between(node, "CppNode<", ">"); !custom.empty())
    node = custom;
  site.node = node;
  for (const std::string_view end : {"::call", "::redispatch"}) {
    if (const std::string_view name = Between(function, "at::_ops::", end); !name.empty())
      site.operation = Concat("aten::", name);
  }

  const auto note = [&](symbols::Activity activity, const char* library) {
    site.activity = activity;
    site.library = library;
  };
  if (StartsWithAny(function, {"cufftPlan", "cufftMakePlan", "cufftXtMakePlan", "cufftDestroy"}))
    note(symbols::Activity::kPlanning, "cuFFT");
  // PyTorch empties its cache after it has timed a convolution's plans.
  if (HasAny(function, {"::emptyCache"})) site.operation = "empty_cache";
  if (function.starts_with("cudnnFind") ||
      HasAny(function, {"generate_and_filter_plans", "time_sorted_plan"}) ||
      (function.ends_with("run_single_conv") && site.operation == "empty_cache"))
    note(symbols::Activity::kTuning, "cuDNN");
}

bool ReadsAValue(std::string_view operation) {
  constexpr std::string_view kReads[] = {"aten::item", "aten::is_nonzero",
                                         "aten::_local_scalar_dense"};
  return std::ranges::count(kReads, operation) != 0;
}

bool CopiesATensor(std::string_view operation) {
  return StartsWithAny(operation, {"aten::to_", "aten::_to_copy", "aten::copy_"});
}

}  // namespace mycudart::cli
