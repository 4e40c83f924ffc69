// This process's journal, and what all its writers share.
#pragma once
#include <unistd.h>

#include <string>
#include <string_view>

#include "base/thread_id.h"
#include "journal/layout.h"
#include "layers/chain.h"

namespace mycudart::layers::tracker {

inline constexpr Layer kLayer = Layer::kTracker;
inline constexpr Below below(kLayer);

using journal::Get;
using journal::Put;

namespace internal {
[[gnu::weak,
  gnu::visibility("hidden")]] extern journal::Journal built_in_journal;  // In the static runtime.
inline constinit std::atomic<journal::Journal*> the_journal{nullptr};
inline constinit std::atomic<bool> debugging{false};
}  // namespace internal

// To be called before the rest, by any number of threads. Other processes of the same user can read
// a shared journal.
void OpenJournal(bool is_shared);

inline journal::Journal& TheJournal() {
  return *internal::the_journal.load(std::memory_order_acquire);
}

// Whether `mycudart debug` watches this process.
inline bool IsDebugging() { return internal::debugging.load(std::memory_order_relaxed); }

inline journal::Time Now() { return Get(TheJournal().header.clock); }
inline journal::Time Tick() { return journal::Increment(TheJournal().header.clock); }

// The same bytes are kept once. 0 if they would take the texts past that many quarters of their
// room.
journal::Text KeepText(std::string_view bytes, size_t quarters = 4) noexcept;

// Where the driver writes a dump under `mycudart debug`.
std::string OwnDumpPath();

// Whether `mycudart debug` is still there to report.
bool IsWatched();

inline uint32_t ThisThread() {
  static constinit thread_local uint32_t id = 0;
  if (id == 0) [[unlikely]]
    id = ThreadId();
  return id;
}

}  // namespace mycudart::layers::tracker
