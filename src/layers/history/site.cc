#include "layers/history/site.h"

#include <absl/cleanup/cleanup.h>
#include <unwind.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/loaded_object.h"
#include "base/python_frames.h"
#include "journal/site.h"

namespace mycudart::layers::history {
namespace {

constinit std::atomic<const PythonFrames*> python{nullptr};

// Deep enough to get from the shim through a library such as cuBLAS to its caller.
using Stack = std::array<uintptr_t, 32>;

// A program with ever new stacks must leave room for the names of its kernels.
constexpr size_t kQuartersOfTexts = 2;
constexpr size_t kMostNativeSites = 1 << 15;

constinit std::mutex sites_mutex;
std::map<Stack, journal::Text>& NativeSites() {
  static auto* const sites = new std::map<Stack, journal::Text>;
  return *sites;
}

Stack Unwind() {
  std::pair<Stack, size_t> found{};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& [stack, depth] = *static_cast<std::pair<Stack, size_t>*>(data);
    stack[depth++] = _Unwind_GetIP(frame);
    return depth < stack.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &found);
  return found.first;
}

std::string DescribeStack(const Stack& stack) {
  std::vector<journal::Frame> frames;
  for (const uintptr_t after_call : stack) {
    const auto* call = reinterpret_cast<const void*>(after_call - 1);
    const auto object = FindObject([=](const auto& o) { return ReadableBytesAt(o, call) != 0; });
    if (!object) break;
    std::error_code gone;
    const char* file = *object->dlpi_name != '\0' ? object->dlpi_name : "/proc/self/exe";
    frames.push_back({std::filesystem::canonical(file, gone), after_call - 1 - object->dlpi_addr});
    if (gone) frames.back().file = file;
  }
  return journal::SiteOf(frames);
}

journal::Text ReadNativeSite() {
  const Stack stack = Unwind();
  std::unique_lock lock(sites_mutex);
  if (const auto found = NativeSites().find(stack); found != NativeSites().end())
    return found->second;
  if (NativeSites().size() >= kMostNativeSites) return 0;
  lock.unlock();  // Before the dynamic linker's.
  const journal::Text site = Keep(DescribeStack(stack), kQuartersOfTexts);
  lock.lock();
  return NativeSites()[stack] = site;
}

}  // namespace

void PrepareSites() {
  if (std::optional<PythonFrames> found = PythonFrames::Find()) python = new PythonFrames(*found);
}

void ForgetNativeSites() noexcept {
  const std::scoped_lock lock(sites_mutex);
  NativeSites().clear();
}

// In Python, native frames would only show the framework, and take longer than the launch.
journal::Text ReadSite() noexcept try {
  const absl::Cleanup keep_errno = [before = errno] { errno = before; };
  const PythonFrames* frames = python.load(std::memory_order_acquire);
  if (frames == nullptr) return ReadNativeSite();
  const std::string line = frames->CurrentLine();
  return line.empty() ? 0 : Keep(line, kQuartersOfTexts);
} catch (const std::exception&) {
  return 0;
}

}  // namespace mycudart::layers::history
