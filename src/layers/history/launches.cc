#include "layers/history/launches.h"

#include <span>

#include "base/guarded.h"
#include "driver/launch_buffer.h"
#include "image/bytes.h"
#include "layers/chain.h"
#include "trace/signature.h"

namespace mycudart::layers::history {
namespace {

using Layout = std::optional<std::vector<image::Parameter>>;

journal::Text KeepKernel(const char* name, const std::vector<image::Parameter>* layout) {
  const uint64_t count = layout != nullptr ? layout->size() : UINT64_MAX;
  std::string text(image::AsText(image::BytesOf(count)));
  if (layout != nullptr) text.append(reinterpret_cast<const char*>(layout->data()), 8 * count);
  return Keep(text + name);
}

std::span<const image::Parameter> LayoutOf(journal::Text kernel) {
  const uint64_t* words = &TheJournal().texts[kernel / 8 + 1];
  if (kernel == 0 || words[0] == UINT64_MAX) return {};
  return {reinterpret_cast<const image::Parameter*>(words + 1), words[0]};
}

// Parameters are counted by a query that the driver refuses, which the program and NVIDIA's tools
// can see in its log. So that is left to `mycudart debug`, unless the name gives the count.
Layout AskLayout(const KernelRecord& kernel) {
  // Or else the handle could come to stand for another kernel of that name, unseen.
  if (!kernel.described && !SeesAllCalls()) return std::nullopt;
  if (IsDebugging()) return GetParameters(kernel);
  const std::optional<size_t> count = trace::CountParameters(kernel.name.load());
  return count ? GetParameters(kernel, *count) : std::nullopt;
}

// Null if the table has no room near where that row belongs.
journal::Backlog* FindBacklog(uint64_t key) {
  auto& table = TheJournal().backlog;
  for (size_t i = 0; i < 32; ++i) {
    journal::Backlog& row = table[((key * 0x9E3779B97F4A7C15 >> 40) + i) % table.size()];
    uint64_t found = Get(row.key);
    if (found == 0 && std::atomic_ref(row.key).compare_exchange_strong(found, key)) {
      Put(TheJournal().header.has_backlog, 1);
      return &row;
    }
    if (found == key) return &row;
  }
  return nullptr;
}

}  // namespace

journal::Text NameOf(KernelRecord* kernel) noexcept {
  journal::Text text = 0;
  if (kernel != nullptr) Guarded([&] { text = KeepKernel(kernel->name, nullptr); });
  return text;
}

journal::Text AddLayout(KernelRecord& kernel) noexcept {
  journal::Text text = 0;
  Guarded([&] {
    const Layout layout = AskLayout(kernel);
    kernel.journal_text = text = KeepKernel(kernel.name, layout ? &*layout : nullptr);
  });
  return text;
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

void LaunchEntry::KeepIfUnfinished(const journal::Launch& old) {
  journal::Journal& journal = TheJournal();
  const uint32_t stream = Get(old.stream) % journal.streams.size();
  const journal::Time finished = Get(journal.streams[stream].finished);
  const journal::Time time = Get(old.time);
  if (time < finished) return;
  const uint32_t graph = Get(old.graph);
  journal::Backlog* row = FindBacklog(journal::Backlog::KeyOf(Get(old.kernel), graph, stream));
  if (row == nullptr) {
    journal::Increment(journal.header.lost_launches);
    return;
  }
  if (Get(row->time) < finished) Put(row->count, 0);
  journal::Increment(row->count);
  Put(row->time, std::max(time, Get(row->time)));
  for (size_t i = 0; graph != 0 && i < row->graph.size(); ++i)
    Put(row->graph[i], Get(old.arguments[i]));
}

}  // namespace mycudart::layers::history
