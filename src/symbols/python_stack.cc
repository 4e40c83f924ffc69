#include "symbols/python_stack.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "symbols/libraries.h"

namespace mycudart::symbols {
namespace {

constexpr size_t kMostUsersFrames = 8;
constexpr size_t kMostLibraryFrames = 12;

using enum Activity;
constexpr std::string_view kDataLoader = "torch/utils/data/dataloader.py";
constexpr Landmark kLandmarks[] = {
    {kDataLoader, "_MultiProcessingDataLoaderIter._next_data", kWaitingForWorkers, "PyTorch"},
    {kDataLoader, "_SingleProcessDataLoaderIter._next_data", kLoadingAlone, "PyTorch"},
    {kDataLoader, "_MultiProcessingDataLoaderIter.__init__", kStartingWorkers, "PyTorch"},
    {"torch/_dynamo/convert_frame.py", "_compile", kCompiling, "torch.compile"},
    {"torch/_inductor/compile_fx.py", "compile_fx_inner", kCompiling, "torch.compile"},
    {"torch/_inductor/runtime/triton_heuristics.py", "CachingAutotuner.benchmark_all_configs",
     kTuning, "torch.compile"},
    {"triton/runtime/autotuner.py", "Autotuner._bench", kTuning, "Triton"},
    {"triton/compiler/compiler.py", "compile", kCompiling, "Triton"},
    {"jax/_src/compiler.py", "compile_or_get_cached", kCompiling, "JAX"},
    {"cupy/cuda/compiler.py", "_compile_module_with_cache", kCompiling, "CuPy"},
    {"cuda/dispatcher.py", "CUDADispatcher.compile", kCompiling, "Numba"},
};

// Where the part of the path begins that an import would name. 0 if the file is not installed.
size_t StartOfPackage(std::string_view file) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const size_t at = file.rfind(folder); at < file.size()) return at + folder.size();
  }
  for (const std::string_view folder : {"/lib/python3", "/lib64/python3"}) {
    if (const size_t at = file.find(folder); at < file.size())
      return file.find('/', at + folder.size()) + 1;
  }
  return 0;
}

// Compilers name the modules that they write by a hash.
bool IsGenerated(std::string_view file) {
  const std::string_view stem = FileName(file).substr(0, FileName(file).find('.'));
  const auto is_in_hash = [](unsigned char c) { return std::islower(c) || std::isdigit(c); };
  return (stem.size() >= 32 && std::ranges::all_of(stem, is_in_hash)) ||
         HasAny(file, {"/torchinductor_", "/__autograph_generated_"});
}

// Code that came from a string has a name such as "<string>". It is the user's if it was typed in,
// or is the whole program, as with python -c.
bool IsUsersFile(std::string_view file, std::string_view program) {
  if (!file.starts_with('<'))
    return !file.empty() && StartOfPackage(file) == 0 && !IsGenerated(file);
  return StartsWithAny(file, {"<stdin", "<python-input", "<ipython-input"}) ||
         (file == program && !file.starts_with("<frozen "));
}

// torch.compile runs its rewrite of a function under that function's name and file. The lines of
// the rewrite stand for the whole graph, which it calls through this wrapper.
bool IsCompiledGraph(const PythonFrame& frame) {
  return frame.file.ends_with("torch/_dynamo/eval_frame.py") &&
         frame.function.starts_with("DisableContext.");
}
bool EntersCompiledCode(const PythonFrame& frame) {
  return frame.file.ends_with("torch/_dynamo/eval_frame.py") &&
         frame.function.starts_with("_TorchDynamoContext.");
}

void MarkUsers(std::vector<PythonFrame>& frames) {
  std::string_view program = frames.empty() ? "" : std::string_view(frames.back().file);
  bool is_compiled = false;
  for (size_t i = frames.size(); i-- != 0;) {
    if (frames[i].file != program) program = "";
    is_compiled |= EntersCompiledCode(frames[i]);
    const bool is_rewrite = is_compiled && i != 0 && IsCompiledGraph(frames[i - 1]);
    frames[i].is_users = !is_rewrite && IsUsersFile(frames[i].file, program);
  }
}

// A decorator's wrapper, or what stands between a module and its `forward`.
bool IsPlumbing(const PythonFrame& frame) {
  return frame.file.starts_with('<') || HasAny(frame.function, {"<locals>", "_call_impl"});
}

}  // namespace

const Landmark* LandmarkOf(const PythonFrame& frame) {
  const auto* found = std::ranges::find_if(kLandmarks, [&](const Landmark& landmark) {
    return frame.function == landmark.function && frame.file.ends_with(landmark.file);
  });
  return found != std::end(kLandmarks) ? found : nullptr;
}

bool IsWaitingForAutograd(const PythonFrame& frame) {
  return HasAny(frame.file, {"torch/autograd/"}) &&
         (frame.function == "_engine_run_backward" || frame.function == "backward" ||
          frame.function == "grad");
}

std::vector<PythonFrame> Shorten(std::vector<PythonFrame> frames) {
  MarkUsers(frames);
  // What a library does inside the outermost landmark would only make many sites of one.
  const auto landmark = std::ranges::find_if(frames | std::views::reverse, LandmarkOf).base();
  std::vector<PythonFrame> kept;
  size_t users = 0;
  size_t others = 0;
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    const bool is_telling =
        frame + 1 > landmark && (frame == frames.begin() || !IsPlumbing(*frame));
    const bool is_kept =
        frame->is_users ? users++ < kMostUsersFrames
                        : frame + 1 == landmark || (is_telling && others++ < kMostLibraryFrames);
    if (!is_kept || frame->line == 0) continue;
    frame->file.erase(0, StartOfPackage(frame->file));
    kept.push_back(std::move(*frame));
  }
  return kept;
}

std::string UsersLine(const std::vector<PythonFrame>& frames) {
  if (frames.empty()) return {};
  const auto users = std::ranges::find_if(frames, &PythonFrame::is_users);
  const PythonFrame& frame = users != frames.end() ? *users : frames.front();
  return Concat(frame.file, ":", frame.line);
}

}  // namespace mycudart::symbols
