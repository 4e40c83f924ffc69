#include "trace/recorder/sites.h"

#include <unordered_map>
#include <utility>

#include "base/mutex.h"
#include "base/set_once.h"
#include "base/thread_id.h"
#include "trace/recorder/recorder.h"
#include "trace/recorder/ticker.h"

namespace mycudart::recorder {
namespace {

using symbols::PythonFrames;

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
  const size_t line = text.starts_with('\0') ? text.size() : std::min(text.find('\0'), text.size());
  Recorder::Get()->Write(
      site_clock,
      trace::Site{id, text.substr(0, line), static_cast<uint64_t>(now.count()), text.substr(line)});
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

class Sampler {
 public:
  explicit Sampler(symbols::SiteReader& reader) : reader_(reader) {}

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
    const uint32_t site = reader_.Sample(thread.state);
    if (site == 0 || std::exchange(pause.site, site) == site) return;
    Recorder::Get()->Write(site_clock, trace::HostSample{site, thread.id});
  }

  symbols::SiteReader& reader_;
  std::array<Pause, python_threads.size()> pauses_{};
};

void NotePythonCall(symbols::SiteReader& reader, PythonFrames::Thread state) {
  static constinit thread_local PythonThread* own = nullptr;
  if (own == nullptr || own->state != state) {
    const size_t number = python_threads_seen++;
    own = &python_threads[number % python_threads.size()];
    own->id = ThreadId();
    own->state = state;
    if (number == 0 && Recorder::Get()->settings().IsProfile())
      StartTicker(std::chrono::milliseconds(1), Sampler(reader));
  }
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the ticker's thread has what it made.
  own->has_called_lately.store(true, std::memory_order_relaxed);
}

}  // namespace

uint32_t RecordSite(uint64_t clock, symbols::Depth depth) {
  // Not a static's initialiser: that would hold a lock while it asks the dynamic linker.
  static constinit std::atomic<symbols::SiteReader*> shared{nullptr};
  symbols::SiteReader* reader = shared.load(std::memory_order_acquire);
  if (reader == nullptr) reader = SetOnce(shared, std::make_unique<symbols::SiteReader>(KeepSite));

  site_clock = clock;
  const std::optional<PythonFrames>& python = reader->python();
  if (const PythonFrames::Thread state = python ? python->CurrentThread() : nullptr)
    NotePythonCall(*reader, state);
  return reader->Read(depth);
}

}  // namespace mycudart::recorder
