#include "symbols/site.h"

#include <absl/cleanup/cleanup.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/cpu_x86_64.h"
#include "base/text.h"
#include "dl/loaded_object.h"

namespace mycudart::symbols {
namespace {

constexpr size_t kMostNativeSites = 1 << 15;
constexpr size_t kMostStacks = 1 << 15;

// Enough to get from the shim through a library such as cuBLAS to its caller.
constexpr size_t kMostFrames = 32;

uint64_t CountUnloads() {
  return FindObject([](const auto& /*first*/) { return true; }).value_or(dl_phdr_info{}).dlpi_subs;
}

}  // namespace

// No path has a null character, so that begins each part. A file is left out if it comes again.
std::string SiteOf(const std::vector<Frame>& frames) {
  const std::string null(1, '\0');
  std::string site;
  for (size_t i = 0; i < frames.size(); ++i) {
    const bool is_same = i != 0 && frames[i].file == frames[i - 1].file;
    site += Concat(null, is_same ? "" : frames[i].file, null, frames[i].address);
  }
  return site;
}

std::vector<Frame> FramesOf(const std::string& site) {
  std::vector<Frame> frames;
  for (size_t start = 0;
       start < site.size() && site[start] == '\0' && frames.size() < kMostFrames;) {
    Frame& frame = frames.emplace_back(Frame{site.c_str() + start + 1});
    start = std::min(start + frame.file.size() + 2, site.size());
    if (frame.file.empty() && frames.size() > 1) frame.file = frames[frames.size() - 2].file;
    frame.address = std::strtoull(site.c_str() + start, nullptr, 10);
    start = site.find('\0', start);
  }
  return frames;
}

std::vector<SiteReader::Return> SiteReader::Unwind() {
  std::vector<Return> returns;
  returns.reserve(kMostFrames);
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& found = *static_cast<std::vector<Return>*>(data);
    const Return next{ReturnAddressAt(_Unwind_GetCFA(frame)), _Unwind_GetIP(frame)};
    // The stack's end, or a signal's frame.
    if (next.address == 0 || *next.slot != next.address) return _URC_END_OF_STACK;
    found.push_back(next);
    return found.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &returns);
  return returns;
}

std::string SiteReader::Describe(const std::vector<Return>& returns) {
  std::vector<Frame> frames;
  for (const auto& [slot, after_call] : returns) {
    const auto* call = reinterpret_cast<const void*>(after_call - 1);
    const auto object = FindObject([=](const auto& o) { return ReadableBytesAt(o, call) != 0; });
    if (!object) break;
    std::error_code gone;
    const char* file = *object->dlpi_name != '\0' ? object->dlpi_name : "/proc/self/exe";
    frames.push_back({std::filesystem::canonical(file, gone), after_call - 1 - object->dlpi_addr});
    if (gone) frames.back().file = file;
  }
  return SiteOf(frames);
}

// Unwinding takes as long as a launch. A stack that comes again is known without it, by having the
// same return addresses in the same places.
std::optional<uint32_t> SiteReader::FindStack(uintptr_t frame) const {
  for (auto [nodes, key] = std::pair(&stacks_, frame);;) {
    const auto node = nodes->find(key);
    if (node == nodes->end()) return std::nullopt;
    if (node->second.slot == nullptr) return node->second.site;
    nodes = &node->second.children;
    key = *node->second.slot;
  }
}

void SiteReader::AddStack(uintptr_t frame, const std::vector<Return>& returns, uint32_t site) {
  // Frames of varying size, as with alloca, give one site any number of stacks.
  if (++stack_count_ % kMostStacks == 0) stacks_.clear();
  Node* node = &stacks_[frame];
  for (const auto& [slot, address] : returns) {
    if (node->slot != nullptr && node->slot != slot) return;
    node->slot = slot;
    node = &node->children[address];
  }
  node->site = site;
}

uint32_t SiteReader::ReadNative() {
  const void* const frame = __builtin_frame_address(0);
  const uint64_t unloads = CountUnloads();
  std::unique_lock lock(mutex_);
  // Another library may come to have the addresses of one that is unloaded.
  if (std::exchange(unloads_, unloads) != unloads) sites_.clear(), stacks_.clear();
  if (const auto site = FindStack(reinterpret_cast<uintptr_t>(frame))) return *site;
  lock.unlock();  // Before the dynamic linker's.
  std::vector<Return> returns = Unwind();
  std::erase_if(returns, [=](const Return& some) { return some.slot < frame; });
  std::vector<uintptr_t> addresses(returns.size());
  std::ranges::transform(returns, addresses.begin(), &Return::address);
  lock.lock();
  auto known = sites_.find(addresses);
  if (known == sites_.end()) {
    if (sites_.size() >= kMostNativeSites) return 0;
    lock.unlock();
    const uint32_t site = store_(Describe(returns));
    lock.lock();
    known = sites_.emplace(std::move(addresses), site).first;
  }
  AddStack(reinterpret_cast<uintptr_t>(frame), returns, known->second);
  return known->second;
}

// In Python, native frames would only show the framework, and take longer than the launch.
uint32_t SiteReader::Read() noexcept try {
  const absl::Cleanup keep_errno = [before = errno] { errno = before; };
  if (!python_) return ReadNative();
  const std::string line = python_->CurrentLine();
  return line.empty() ? 0 : store_(line);
} catch (const std::exception&) {
  return 0;
}

}  // namespace mycudart::symbols
