#include "layers/helpers.h"

#include <sys/mman.h>

#include <vector>

#include "base/cpus.h"
#include "base/helper_thread.h"
#include "base/mutex.h"
#include "base/pages.h"
#include "base/wait.h"
#include "driver/mirror.h"
#include "layers/chain.h"

namespace mycudart::layers {
namespace {

class Helpers {
 public:
  static Helpers& Get() {
    static auto* const helpers = new Helpers;
    return *helpers;
  }

  void Start(int count, void (*first)()) try {
    const std::scoped_lock lock(mutex_);
    if (count <= 0 || leader_.joinable() || is_stopping_) return;
    leader_ = StartHelperThread([=, this] { Lead(count, first); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): callers then work alone.
  }

  void Stop() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !leader_.joinable()) return;
    is_stopping_ = true;
    ++jobs_;
    WakeSleepers(jobs_);
    leader_.join();
  }

  void Share(size_t pieces, int helpers, absl::FunctionRef<void(size_t)> work) {
    Job job{work, pieces, helpers};
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return job.Work();
    job_ = &job;
    ++jobs_;
    // Waking a thread takes the waker microseconds, so each that wakes goes on to wake more.
    if (looking_ < helpers) WakeSleepers(jobs_, 1);
    job.Work();
    job_ = nullptr;
    WaitUntil([&] { return working_ == 0; });
  }

 private:
  struct Job {
    void Work() {
      for (size_t piece = 0; (piece = next++) < pieces;) work(piece);
    }

    absl::FunctionRef<void(size_t)> work;
    size_t pieces;
    std::atomic<int> places;  // For helpers.
    std::atomic<size_t> next{0};
  };

  void Lead(int count, void (*first)()) {
    pthread_setname_np(pthread_self(), "mycudart-helper");
    std::vector<std::jthread> others;
    try {
      while (std::ssize(others) + 1 < count) others.emplace_back([this] { Serve(); });
      if (first != nullptr) first();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it makes do with fewer.
    }
    Serve();
  }

  void Serve() {
    for (uint32_t seen = jobs_; !is_stopping_; seen = jobs_) {
      const bool has_worked = Join();
      // The next job often follows at once, as the way back of a round trip does.
      const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
      ++looking_;
      while (has_worked && jobs_ == seen && std::chrono::steady_clock::now() < end) Pause();
      --looking_;
      if (jobs_ != seen) continue;
      NoteHelperCpuTime();
      SleepWhile(jobs_, seen);
    }
  }

  bool Join() {
    ++working_;
    Job* job = job_;
    const int places = job != nullptr ? job->places-- : 0;
    if (places > 1 + looking_) WakeSleepers(jobs_, 2);
    if (places > 0) job->Work();
    --working_;
    return places > 0;
  }

  Mutex mutex_;  // Held by the thread whose job it is.
  std::thread leader_;
  std::atomic<bool> is_stopping_{false};
  Futex jobs_{0};
  std::atomic<Job*> job_{nullptr};
  std::atomic<int> looking_{0};
  std::atomic<int> working_{0};
};

constinit std::atomic<bool> has_helpers{false};

// For a plug-in with the static runtime, whose code is about to go.
[[gnu::destructor]] void StopHelpers() {
  if (has_helpers && !IsForkedChild()) Helpers::Get().Stop();
}

uintptr_t RoundUp(uintptr_t address) { return (address + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

void StartHelpers(int count, void (*first)()) {
  has_helpers = true;
  Helpers::Get().Start(count, first);
}

void Share(size_t pieces, int helpers, absl::FunctionRef<void(size_t)> work) {
  Helpers::Get().Share(pieces, helpers, work);
}

// The pages keep their size. MADV_HUGEPAGE would split the program's mapping for good, so that its
// mremap failed. MADV_COLLAPSE works on one thread at a time, and takes three times as long.
void Populate(void* start, size_t size, int helpers) {
  const uintptr_t first = RoundUp(Address(start));
  const uintptr_t end = (Address(start) + size) / kHugePage * kHugePage;
  if (end <= first) return;
  Share((end - first) / kHugePage, helpers, [=](size_t page) {
    TakeFaults(Pointer(first + page * kHugePage), kHugePage, /*for_writing=*/true);
  });
}

void* MapHugePages(size_t size) {
  void* room =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return nullptr;
  const uintptr_t start = RoundUp(Address(room));
  const size_t page = getpagesize();
  const uintptr_t end = (start + size + page - 1) / page * page;
  munmap(room, start - Address(room));
  munmap(Pointer(end), Address(room) + size + kHugePage - end);
  madvise(Pointer(start), size, MADV_HUGEPAGE);
  return Pointer(start);
}

}  // namespace mycudart::layers
