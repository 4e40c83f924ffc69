#include "symbols/native_frames.h"

#include <pthread.h>
#include <unwind.h>

#include <filesystem>
#include <utility>

#include "base/hash.h"
#include "base/processor.h"
#include "dl/loaded_object.h"
#include "symbols/libraries.h"

namespace mycudart::symbols {
namespace {

// Enough to get from the shim through cuBLAS and PyTorch's dispatcher to their caller.
constexpr size_t kMostFrames = 80;

uint64_t CountUnloads() {
  return FindObject([](const auto& /*first*/) { return true; }).value_or(dl_phdr_info{}).dlpi_subs;
}

// Null unless `frame` is on the thread's own stack. Where a fiber's ends is not known.
const void* EndOfStack(const void* frame) {
  static constinit thread_local void* low = nullptr;
  static constinit thread_local size_t size = 0;
  static constinit thread_local bool has_asked = false;
  pthread_attr_t attributes;
  if (!std::exchange(has_asked, true) && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
  }
  const void* const end = static_cast<const char*>(low) + size;
  return frame >= low && frame < end ? end : nullptr;
}

// Calls visit(slot, address) for each return address, for as long as that returns true.
template <typename Visit>
void ForEachReturn(Visit visit) {
  struct Walk {
    Visit& visit;
    ReturnAddressFinder finder{};
    bool is_first = true;  // That frame is this function's own.
  } walk{visit};
  const auto step = [](_Unwind_Context* frame, void* data) {
    Walk& own = *static_cast<Walk*>(data);
    const uintptr_t address = _Unwind_GetIP(frame);
    const uintptr_t* slot = address != 0 ? own.finder.Next(frame) : nullptr;
    const bool goes_on =
        std::exchange(own.is_first, false) || (slot != nullptr && own.visit(slot, address));
    return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &walk);
}

const void* CallBefore(uintptr_t return_address) {
  return reinterpret_cast<const void*>(return_address - 1);
}

std::string RealPathOf(const dl_phdr_info& object) {
  std::error_code gone;
  const char* file = *object.dlpi_name != '\0' ? object.dlpi_name : "/proc/self/exe";
  const std::string real = std::filesystem::canonical(file, gone);
  return gone ? file : real;
}

}  // namespace

NativeFrames::NativeFrames(const void* boundary) : boundary_(FindObjectAt(boundary)) {}

// The last may lie beyond the boundary.
std::vector<NativeFrames::Return> NativeFrames::Unwind() const {
  std::vector<Return> returns;
  returns.reserve(kMostFrames);
  ForEachReturn([&](const uintptr_t* slot, uintptr_t address) {
    returns.push_back({slot, address});
    return returns.size() < kMostFrames &&
           (!boundary_ || ReadableBytesAt(*boundary_, CallBefore(address)) == 0);
  });
  return returns;
}

std::vector<Frame> NativeFrames::Read() const {
  std::vector<Frame> frames;
  std::optional<dl_phdr_info> object;
  std::string file;
  for (const auto& [slot, address] : Unwind()) {
    const void* call = CallBefore(address);
    if (!object || ReadableBytesAt(*object, call) == 0) {
      object = FindObjectAt(call);
      if (!object || (boundary_ && object->dlpi_phdr == boundary_->dlpi_phdr)) break;
      file = RealPathOf(*object);
    }
    if (!frames.empty() || !IsDriverOrRuntime(file))
      frames.push_back({file, address - 1 - object->dlpi_addr});
  }
  return frames;
}

uint64_t NativeFrames::Fingerprint() {
  const void* const frame = __builtin_frame_address(0);
  const KnownStacks::Extent extent = {frame, EndOfStack(frame)};
  const uint64_t unloads = CountUnloads();
  std::unique_lock lock(mutex_);
  // Another library may come to have the addresses of one that is unloaded.
  if (std::exchange(unloads_, unloads) != unloads) stacks_.Clear();
  if (const auto known = stacks_.Find(extent)) return *known;
  lock.unlock();  // Before the dynamic linker's.
  uint64_t fingerprint = Mix(0, unloads);
  std::vector<KnownStacks::Slot> slots;
  for (const auto& [slot, address] : Unwind()) {
    if (slot < frame) continue;
    fingerprint = Mix(fingerprint, address);
    slots.push_back(slot);
  }
  lock.lock();
  stacks_.Add(extent, slots, fingerprint);
  return fingerprint;
}

Frame FrameAt(const void* address) {
  const std::optional<dl_phdr_info> object = FindObjectAt(address);
  if (!object) return {};
  return {RealPathOf(*object), reinterpret_cast<uintptr_t>(address) - object->dlpi_addr};
}

bool IsCalledByOthersLibrary() {
  const char* file = "";
  ForEachReturn([&](const uintptr_t* /*slot*/, uintptr_t address) {
    file = FindObjectAt(CallBefore(address)).value_or(dl_phdr_info{}).dlpi_name ?: "";
    return IsDriverOrRuntime(file);
  });
  return IsOthersLibrary(file);
}

}  // namespace mycudart::symbols
