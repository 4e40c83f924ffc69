#include "cpu/checks/transfers.h"

#include "cpu/checks/jobs.h"
#include "cpu/checks/unset.h"

namespace mycudart::cpu::checks {
namespace {

// Checks each word for races, and then calls `visit(state, word)`, with words counted from `start`.
void CheckRange(const char* name, const Shadow& shadow, const std::byte* start, size_t size,
                Use use, const auto& visit) {
  NoteProgress();
  const Job& job = StartTransfer(name);
  EarlierJobs earlier(job);
  const auto precedes = [&](Stamp old) { return earlier.Include(old.thread()); };
  const Stamp stamp(job.first_thread, 0, use, 0);
  const uint64_t offset = shadow.OffsetOf(start);
  bool has_raced = false;
  CellLock lock;
  ForEachWord(offset, size, [&](uint64_t word, unsigned bytes) {
    lock.Cover(shadow.cells.write(word));
    const Stamp now = stamp.For(0, bytes);
    const Stamp rival = use == Use::kWrite ? shadow.cells.NoteWrite(word, now, 0, precedes)
                                           : shadow.cells.NoteUse(word, now, precedes);
    if (rival && !std::exchange(has_raced, true))
      ReportRace(now, rival, [&] { return shadow.Describe(word); });
    visit(shadow.cells.write(word).state, word - offset / 4);
  });
}

void MarkSet(State& state, uint64_t /*word*/) { state = kSet; }

}  // namespace

void CheckCopy(const CopyEnd& to, const CopyEnd& from, size_t size, bool goes_to_host) {
  const bool leaves_sight = goes_to_host || (to.shadow != nullptr && to.shadow->traits.is_visible);
  const bool keeps_states =
      from.shadow != nullptr && to.shadow != nullptr && !leaves_sight &&
      (from.shadow->OffsetOf(from.start) | to.shadow->OffsetOf(to.start) | size) % 4 == 0;
  std::vector<State> states(keeps_states ? size / 4 : 0);
  if (from.shadow != nullptr) {
    const State first = from.shadow->traits.starts_unset ? kNeverWritten : kSet;
    CheckRange("copy", *from.shadow, from.start, size, Use::kRead, [&](State state, uint64_t word) {
      if (keeps_states) states[word] = state != kNeverWritten ? state : first;
      if (leaves_sight && IsComputed(state))
        ReportUnset(state >> 1, {"taken to the host", StartTransfer("copy").first_thread, 0});
    });
  }
  if (to.shadow == nullptr) return;
  CheckRange("copy", *to.shadow, to.start, size, Use::kWrite,
             [&](State& state, uint64_t word) { state = keeps_states ? states[word] : kSet; });
}

void CheckFill(const Shadow* shadow, const std::byte* start, size_t size) {
  if (shadow != nullptr) CheckRange("fill", *shadow, start, size, Use::kWrite, MarkSet);
}

void NoteSignal(const Shadow* shadow, const std::byte* start, size_t size) {
  NoteHiddenOrder();
  if (shadow != nullptr)
    CheckRange("stream write", *shadow, start, size, Use::kRetriedWrite, MarkSet);
}

}  // namespace mycudart::cpu::checks
