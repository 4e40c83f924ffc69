#include "recorder/sites.h"

#include <unordered_map>

#include "recorder/recorder.h"
#include "recorder/ticker.h"
#include "trace/site.h"

namespace mycudart::recorder {
namespace {

// A site's record has the time of the call that first needs it, so that it comes ahead of that
// call's.
constinit thread_local uint64_t site_clock = 0;

uint32_t KeepSite(std::string_view text) {
  constexpr size_t kMostSites = 1 << 16;
  struct Table {
    std::mutex mutex;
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

constinit std::atomic<PythonFrames::Thread> latest_python_thread{nullptr};
constinit std::atomic<uint32_t> latest_python_site{0};
constinit std::atomic<bool> has_called_lately{false};

class Sampler {
 public:
  explicit Sampler(const PythonFrames& python) : python_(python) {}

  void operator()() {
    if (has_called_lately.exchange(false, std::memory_order_relaxed)) {
      *this = Sampler(python_);
      return;
    }
    // The longer the pause, the less each millisecond matters.
    if (++quiet_ticks_ < next_sample_) return;
    next_sample_ = quiet_ticks_ + 1 + quiet_ticks_ / 16;
    site_clock = trace::Now();
    if (!Recorder::Get()->IsInWindow(site_clock)) return;
    const std::string line = python_.SampleLine(latest_python_thread);
    const uint32_t site = line.empty() ? 0 : KeepSite(line);
    if (site == 0 || site == site_) return;
    latest_python_site = site_ = site;
    Recorder::Get()->Write(site_clock, trace::HostSample{site});
  }

 private:
  PythonFrames python_;
  uint64_t quiet_ticks_ = 0;
  uint64_t next_sample_ = 0;
  uint32_t site_ = 0;
};

}  // namespace

uint32_t RecordSite(uint64_t clock) {
  // Not a static's initialiser: that would hold a lock while it asks the dynamic linker.
  static constinit std::atomic<trace::SiteReader*> shared{nullptr};
  trace::SiteReader* reader = shared.load(std::memory_order_acquire);
  if (reader == nullptr) shared = reader = new trace::SiteReader(KeepSite);

  site_clock = clock;
  const uint32_t site = reader->Read();
  const std::optional<PythonFrames>& python = reader->python();
  if (!python) return site;
  has_called_lately.store(true, std::memory_order_relaxed);
  if (site == 0) return latest_python_site;
  latest_python_site.store(site, std::memory_order_relaxed);
  const bool is_first = latest_python_thread.exchange(python->CurrentThread()) == nullptr;
  if (is_first && Recorder::Get()->settings().IsProfile())
    StartTicker(std::chrono::milliseconds(1), Sampler(*python));
  return site;
}

}  // namespace mycudart::recorder
