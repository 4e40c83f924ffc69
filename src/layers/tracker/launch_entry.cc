#include "layers/tracker/launch_entry.h"

#include <span>

#include "base/guarded.h"
#include "base/hash.h"
#include "driver/launch_buffer.h"
#include "image/bytes.h"
#include "layers/chain.h"
#include "symbols/native_frames.h"
#include "symbols/signature.h"

namespace mycudart::layers::tracker {
namespace {

using Layout = std::optional<std::vector<image::Parameter>>;

journal::Text KeepKernel(const KernelRecord& kernel, const std::vector<image::Parameter>* layout) {
  journal::KernelHeader header{.is_librarys = kernel.is_librarys > 0};
  if (layout != nullptr) header.parameters = layout->size();
  std::string text(image::AsText(image::BytesOf(header)));
  if (layout != nullptr)
    text.append(reinterpret_cast<const char*>(layout->data()), 8 * layout->size());
  return KeepText(text + kernel.name.load());
}

std::span<const image::Parameter> LayoutOf(journal::Text kernel) {
  const uint64_t* words = &TheJournal().texts[kernel / 8 + 1];
  const uint32_t count = std::bit_cast<journal::KernelHeader>(words[0]).parameters;
  if (kernel == 0 || count == UINT32_MAX) return {};
  return {reinterpret_cast<const image::Parameter*>(words + 1), count};
}

// Parameters are counted by a query that the driver refuses, which the program and NVIDIA's tools
// can see in its log. So that is left to `mycudart debug`, unless the name gives the count.
Layout AskLayout(const KernelRecord& kernel) {
  // Or else the handle could come to stand for another kernel of that name, unseen.
  if (!kernel.described && !SeesAllCalls()) return std::nullopt;
  if (IsDebugging()) return GetParameters(below, kernel);
  const std::optional<size_t> count = symbols::CountParameters(kernel.name.load());
  return count ? GetParameters(below, kernel, *count) : std::nullopt;
}

journal::Stream& StreamAt(uint32_t index) {
  return TheJournal().streams[index % TheJournal().streams.size()];
}

// The row with that key, or else a new one, or else one whose launches have finished. Null if there
// is none near where it belongs.
journal::Backlog* FindBacklog(uint64_t key) {
  constexpr size_t kNear = 32;
  auto& table = TheJournal().backlog;
  for (size_t i = 0; i < 2 * kNear; ++i) {
    journal::Backlog& row = table[(HashTo(24, key) + i % kNear) % table.size()];
    uint64_t found = Get(row.key);
    const bool is_free =
        found == 0 ||
        (i >= kNear && Get(row.time) < Get(StreamAt(journal::Backlog::StreamOf(found)).finished));
    if (is_free && std::atomic_ref(row.key).compare_exchange_strong(found, key)) {
      Put(row.count, 0);
      Put(TheJournal().header.has_backlog, 1);
      return &row;
    }
    if (found == key) return &row;
  }
  return nullptr;
}

void CountUnfinished(uint64_t& count, journal::Time& latest, journal::Time time,
                     journal::Time finished) {
  if (Get(latest) < finished) Put(count, 0);
  journal::Increment(count);
  Put(latest, std::max(time, Get(latest)));
}

}  // namespace

void NoteLauncher(KernelRecord& kernel) noexcept {
  if (kernel.is_librarys < 0) kernel.is_librarys = symbols::IsCalledByOthersLibrary() ? 1 : 0;
}

journal::Text NameOf(KernelRecord* kernel) noexcept {
  journal::Text text = 0;
  if (kernel != nullptr) Guarded([&] { text = KeepKernel(*kernel, nullptr); });
  return text;
}

journal::Text AddLayout(KernelRecord& kernel) noexcept {
  journal::Text text = 0;
  Guarded([&] {
    const Layout layout = AskLayout(kernel);
    kernel.journal_text = text = KeepKernel(kernel, layout ? &*layout : nullptr);
  });
  return text;
}

journal::Text NoteFirstLaunch(KernelRecord& kernel) noexcept {
  NoteLauncher(kernel);
  NoteStacks();
  return AddLayout(kernel);
}

void PutArguments(journal::Launch& slot, journal::Text kernel, void** arguments, void** extra) {
  const std::string_view buffer = arguments == nullptr ? ReadLaunchBuffer(extra).value_or("") : "";
  uint64_t* word = slot.arguments.data();
  const uint64_t* const end = word + slot.arguments.size();
  for (const auto [offset, size] : LayoutOf(kernel)) {
    const auto* bytes = static_cast<const char*>(arguments != nullptr ? *arguments++ : nullptr);
    if (size_t{offset} + size <= buffer.size()) bytes = buffer.data() + offset;
    for (size_t done = 0; done < size; done += 8) {
      if (word == end) return;
      uint64_t value = 0;
      if (bytes != nullptr && size - done >= 8) {
        std::memcpy(&value, bytes + done, 8);
      } else if (bytes != nullptr && size - done == 4) {  // Spares most of the rest a call.
        std::memcpy(&value, bytes + done, 4);
      } else if (bytes != nullptr) {
        std::memcpy(&value, bytes + done, size - done);
      }
      Put(*word++, value);
    }
  }
}

bool HasFaulted() {
  CUstreamCaptureStatus unused{};
  return IsDeviceFault(driver::cuStreamIsCapturing(CU_STREAM_PER_THREAD, &unused));
}

void KeepIfUnfinished(const journal::Launch& old) {
  journal::Stream& stream = StreamAt(Get(old.stream));
  const journal::Time finished = Get(stream.finished);
  const journal::Time time = Get(old.time);
  // A launch that is still in its call is counted by Complete().
  if (time < finished || time == journal::kInCall) return;
  const uint32_t graph = Get(old.graph);
  const uint32_t subject =
      graph != 0 ? Get(old.arguments[journal::Launch::kFirstNode]) : Get(old.kernel);
  journal::Backlog* row =
      FindBacklog(journal::Backlog::KeyOf(subject, graph != 0, Get(old.stream)));
  if (row == nullptr) return CountUnfinished(stream.lost, stream.last_lost, time, finished);
  CountUnfinished(row->count, row->time, time, finished);
  Put(row->graph, graph);
  for (size_t i = 0; graph != 0 && i < row->words.size(); ++i)
    Put(row->words[i], Get(old.arguments[i]));
}

}  // namespace mycudart::layers::tracker
