#include "symbols/site_reader.h"

#include <absl/cleanup/cleanup.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/hash.h"
#include "base/text.h"
#include "dl/loaded_object.h"
#include "symbols/python_stack.h"

namespace mycudart::symbols {
namespace {

constexpr size_t kMostFingerprints = 1 << 16;

// torch::autograd::get_current_graph_task_id(). It numbers the calls of backward(), and gives -1 on
// a thread that works for none.
constexpr const char* kCurrentBackward = "_ZN5torch8autograd25get_current_graph_task_idEv";

bool IsAutogradWorker() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()).starts_with("pt_autograd");
}

}  // namespace

SiteReader::SiteReader(StoreSite store)
    : store_(store),
      python_(PythonFrames::Find()),
      native_(python_ ? python_->interpreter() : nullptr) {}

uint32_t SiteReader::Find(uint64_t fingerprint, absl::FunctionRef<Stack()> read) {
  std::unique_lock lock(mutex_);
  if (const auto known = sites_.find(fingerprint); known != sites_.end()) return known->second;
  if (is_store_full_) return 0;
  lock.unlock();  // Before the dynamic linker's.
  Stack stack = read();
  if (python_) stack.line = stack.python.empty() ? python_->excuse() : UsersLine(stack.python);
  const std::string text = SiteOf(stack);
  const uint32_t site = text.empty() ? 0 : store_(text);
  lock.lock();
  is_store_full_ |= site == 0 && !text.empty();
  if (sites_.size() == kMostFingerprints) sites_.clear();
  return sites_[fingerprint] = site;
}

// If threads wait in several places, there is no telling whose work this is.
uint64_t SiteReader::SearchCallerOfBackward() {
  if (!python_) return 0;
  uint64_t found = 0;
  for (const PythonFrames::Thread thread : python_->AllThreads()) {
    if (thread == python_->CurrentThread() ||
        std::ranges::none_of(python_->Decode(python_->Sample(thread, 1)), IsWaitingForAutograd))
      continue;
    const std::vector<PythonFrames::Raw> sample = python_->Sample(thread);
    const uint64_t fingerprint = PythonFrames::FingerprintOf(sample);
    if (found != 0 && found != fingerprint) return 0;
    found = fingerprint;
    const std::scoped_lock lock(mutex_);
    if (callers_of_backward_.size() == kMostFingerprints) callers_of_backward_.clear();
    if (callers_of_backward_.contains(found)) continue;
    // From backward() inwards, the frames are always the same.
    std::vector<PythonFrame> frames = python_->Decode(sample);
    frames.erase(frames.begin(), std::ranges::find_if(frames, [](const PythonFrame& frame) {
                   return !HasAny(frame.file, {"torch/autograd/", "torch/_tensor.py"});
                 }));
    callers_of_backward_[found] = Shorten(std::move(frames));
  }
  return found;
}

// The fingerprint of the thread that this one works for, or 0.
uint64_t SiteReader::FindCallerOfBackward(bool runs_python) {
  static constinit thread_local int searched_for = -1;
  static constinit thread_local uint64_t caller = 0;
  const auto current = current_backward_.load(std::memory_order_relaxed);
  const int backward = current != nullptr ? current() : -1;
  if (backward < 0) return 0;
  if (std::exchange(searched_for, backward) != backward)
    caller = !runs_python || IsAutogradWorker() ? SearchCallerOfBackward() : 0;
  return caller;
}

uint32_t SiteReader::Read(Depth depth) noexcept try {
  const absl::Cleanup keep_errno = [before = errno] { errno = before; };
  const uint64_t own = python_ ? python_->OwnFingerprint() : 0;
  const uint64_t caller = FindCallerOfBackward(own != 0);
  const bool has_native = own == 0 || depth == Depth::kNativeToo;
  return Find(Mix(Mix(own, caller), has_native ? native_.Fingerprint() : 0), [&] {
    Stack stack{"", has_native ? native_.Read() : std::vector<Frame>(), {}};
    if (!python_) return stack;
    if (current_backward_ == nullptr)
      current_backward_ =
          reinterpret_cast<int (*)()>(FindSymbolIn("libtorch_cpu.so", kCurrentBackward));
    stack.python = Shorten(python_->ReadOwn());
    const std::scoped_lock lock(mutex_);
    if (const auto frames = callers_of_backward_.find(caller); frames != callers_of_backward_.end())
      stack.python.insert(stack.python.end(), frames->second.begin(), frames->second.end());
    return stack;
  });
} catch (const std::exception&) {
  return 0;
}

uint32_t SiteReader::Sample(PythonFrames::Thread thread) {
  if (!python_) return 0;
  const std::vector<PythonFrames::Raw> sample = python_->Sample(thread);
  // It may be wrong, and so must not be found by what a thread reads of itself.
  return Find(~PythonFrames::FingerprintOf(sample),
              [&] { return Stack{"", {}, Shorten(python_->Decode(sample))}; });
}

}  // namespace mycudart::symbols
