#include "trace/recorder/sites.h"

#include <unordered_map>
#include <utility>

#include "base/mutex.h"
#include "symbols/site.h"
#include "trace/recorder/recorder.h"
#include "trace/recorder/ticker.h"

namespace mycudart::recorder {
namespace {

// A site's record has the time of the call that first needs it, so that it comes ahead of that
// call's.
constinit thread_local uint64_t site_clock = 0;

uint32_t KeepSite(std::string_view text) {
  constexpr size_t kMostSites = 1 << 16;
  struct Table {
    Mutex mutex;
    std::unordered_map<std::string, uint32_t> ids;
  };
  static auto* const table = new Table;
  std::string key(text);
  const std::scoped_lock lock(table->mutex);
  if (const auto found = table->ids.find(key); found != table->ids.end()) return found->second;
  if (table->ids.size() == kMostSites) return 0;
  const auto id = static_cast<uint32_t>(table->ids.size() + 1);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  Recorder::Get()->Write(site_clock, trace::Site{id, text, static_cast<uint64_t>(now.count())});
  return table->ids[std::move(key)] = id;
}

// The latest few Python threads to have made a call. One that has ended only gives no lines.
struct PythonThread {
  std::atomic<PythonFrames::Thread> state{nullptr};
  std::atomic<uint32_t> id{0};
  std::atomic<bool> has_called_lately{false};
};
constinit std::array<PythonThread, 8> python_threads;
constinit std::atomic<size_t> python_threads_seen{0};
constinit std::atomic<PythonThread*> latest_python_thread{nullptr};
constinit std::atomic<uint32_t> latest_python_site{0};

class Sampler {
 public:
  explicit Sampler(const PythonFrames& python) : python_(python) {}

  void operator()() {
    for (size_t i = 0; i < python_threads.size(); ++i) Sample(python_threads[i], pauses_[i]);
  }

 private:
  struct Pause {
    uint64_t ticks = 0;
    uint64_t next_sample = 0;
    uint32_t site = 0;
  };

  void Sample(PythonThread& thread, Pause& pause) const {
    if (thread.has_called_lately.exchange(false, std::memory_order_relaxed)) {
      pause = {};
      return;
    }
    // The longer the pause, the less each millisecond matters.
    if (thread.state == nullptr || ++pause.ticks < pause.next_sample) return;
    pause.next_sample = pause.ticks + 1 + pause.ticks / 16;
    site_clock = trace::Now();
    if (!Recorder::Get()->IsInWindow(site_clock)) return;
    const std::string line = python_.SampleLine(thread.state);
    const uint32_t site = line.empty() ? 0 : KeepSite(line);
    if (site == 0 || std::exchange(pause.site, site) == site) return;
    if (latest_python_thread == &thread) latest_python_site = site;
    Recorder::Get()->Write(site_clock, trace::HostSample{site, thread.id});
  }

  PythonFrames python_;
  std::array<Pause, python_threads.size()> pauses_{};
};

void NotePythonCall(const PythonFrames& python, uint32_t site) {
  static constinit thread_local PythonThread* own = nullptr;
  if (const PythonFrames::Thread state = python.CurrentThread();
      own == nullptr || own->state != state) {
    const size_t number = python_threads_seen++;
    own = &python_threads[number % python_threads.size()];
    own->id = gettid();
    own->state = state;
    if (number == 0 && Recorder::Get()->settings().IsProfile())
      StartTicker(std::chrono::milliseconds(1), Sampler(python));
  }
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the ticker's thread has what it made.
  own->has_called_lately.store(true, std::memory_order_relaxed);
  latest_python_thread.store(own, std::memory_order_relaxed);
  latest_python_site.store(site, std::memory_order_relaxed);
}

}  // namespace

uint32_t RecordSite(uint64_t clock) {
  // Not a static's initialiser: that would hold a lock while it asks the dynamic linker.
  static constinit std::atomic<symbols::SiteReader*> shared{nullptr};
  symbols::SiteReader* reader = shared.load(std::memory_order_acquire);
  if (reader == nullptr) shared = reader = new symbols::SiteReader(KeepSite);

  site_clock = clock;
  const uint32_t site = reader->Read();
  const std::optional<PythonFrames>& python = reader->python();
  if (!python) return site;
  if (site == 0) return latest_python_site;
  NotePythonCall(*python, site);
  return site;
}

}  // namespace mycudart::recorder
