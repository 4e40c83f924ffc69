// NVTX ranges. Each library that uses NVTX has its own copy of it, which does nothing until it has
// opened the library that NVTX_INJECTION64_PATH names, and that has filled in its table of
// functions.
#if __has_include(<nvtx3/nvToolsExt.h>)
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <array>

#include "trace/recorder/recorder.h"

namespace mycudart::recorder {
namespace {

// Domains and registered strings last as long as the process, and their handles are their texts.
template <typename Handle>
const std::string& TextOf(Handle handle) {
  return *reinterpret_cast<const std::string*>(handle);
}

std::string Text(const char* text) { return text ?: ""; }
std::string Text(const wchar_t* text) {
  std::string narrow;
  for (const wchar_t c : std::wstring_view(text ?: L"")) narrow += AsUtf8(static_cast<uint32_t>(c));
  return narrow;
}
std::string Text(const nvtxEventAttributes_t* event) {
  const int type = event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN;
  if (type == NVTX_MESSAGE_TYPE_ASCII) return Text(event->message.ascii);
  if (type == NVTX_MESSAGE_TYPE_UNICODE) return Text(event->message.unicode);
  const bool is_registered =
      type == NVTX_MESSAGE_TYPE_REGISTERED && event->message.registered != nullptr;
  return is_registered ? TextOf(event->message.registered) : "";
}

template <typename Handle, typename Char>
Handle MakeHandle(const Char* text) noexcept try {
  return reinterpret_cast<Handle>(new std::string(Text(text)));
} catch (const std::exception&) {
  return nullptr;
}

template <typename Char>
nvtxStringHandle_t RegisterString(nvtxDomainHandle_t /*domain*/, const Char* text) noexcept {
  return MakeHandle<nvtxStringHandle_t>(text);
}

constinit std::atomic<uint64_t> latest_range{0};

// Returns 0 for a range that is not recorded.
template <typename Message>
nvtxRangeId_t StartRange(nvtxDomainHandle_t domain, Message message) noexcept {
  constexpr size_t kLongestName = 1000;
  uint64_t id = 0;
  Guarded([&] {
    const uint64_t now = trace::Now();
    if (!Recorder::Get()->IsInWindow(now)) return;
    const std::string name = Concat(domain != nullptr ? TextOf(domain) + ": " : "", Text(message));
    id = ++latest_range;
    Recorder::Get()->Write(now,
                           trace::RangeBegin{id, std::string_view(name).substr(0, kLongestName)});
  });
  return id;
}

void EndRange(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) noexcept {
  if (id != 0) Guarded([=] { Recorder::Get()->Write(trace::Now(), trace::RangeEnd{id}); });
}

// A thread has a stack of ranges for each domain. They share this one. It is an array, because a
// thread-local must not need a destructor, and deeper ranges are only counted.
struct PushedRanges {
  struct Entry {
    nvtxDomainHandle_t domain;
    nvtxRangeId_t id;
  };

  int DepthIn(nvtxDomainHandle_t domain) const {
    return too_deep + static_cast<int>(std::ranges::count(std::span(entries).first(size), domain,
                                                          &Entry::domain));
  }

  std::array<Entry, 128> entries{};
  size_t size = 0;
  int too_deep = 0;
};
constinit thread_local PushedRanges pushed;

// These two return the range's depth, as NVTX specifies.
template <typename Message>
int PushRange(nvtxDomainHandle_t domain, Message message) noexcept {
  const int depth = pushed.DepthIn(domain);
  if (pushed.size == pushed.entries.size()) {
    ++pushed.too_deep;
  } else {
    pushed.entries[pushed.size++] = {domain, StartRange(domain, message)};
  }
  return depth;
}

int PopRange(nvtxDomainHandle_t domain) noexcept {
  const int depth = pushed.DepthIn(domain) - 1;
  if (pushed.too_deep != 0) {
    --pushed.too_deep;
  } else if (depth >= 0) {
    auto* entry = &pushed.entries[pushed.size - 1];
    while (entry->domain != domain) --entry;
    EndRange(domain, entry->id);
    std::copy(entry + 1, pushed.entries.data() + pushed.size--, entry);
  }
  return depth;
}

template <auto function, typename... Args>
auto InDefaultDomain(Args... args) noexcept {
  return function(nullptr, args...);
}

void FillTables(const NvtxExportTableCallbacks& nvtx) {
  const auto set = [&](NvtxCallbackModule module, unsigned id, auto* function) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    if (nvtx.GetModuleFunctionTable(module, &table, &size) != 0 && id < size &&
        table[id] != nullptr)
      *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  using Event = const nvtxEventAttributes_t*;
  using Narrow = const char*;
  using Wide = const wchar_t*;
  constexpr NvtxCallbackModule kCore = NVTX_CB_MODULE_CORE;
  set(kCore, NVTX_CBID_CORE_RangeStartEx, InDefaultDomain<StartRange<Event>, Event>);
  set(kCore, NVTX_CBID_CORE_RangeStartA, InDefaultDomain<StartRange<Narrow>, Narrow>);
  set(kCore, NVTX_CBID_CORE_RangeStartW, InDefaultDomain<StartRange<Wide>, Wide>);
  set(kCore, NVTX_CBID_CORE_RangeEnd, InDefaultDomain<EndRange, nvtxRangeId_t>);
  set(kCore, NVTX_CBID_CORE_RangePushEx, InDefaultDomain<PushRange<Event>, Event>);
  set(kCore, NVTX_CBID_CORE_RangePushA, InDefaultDomain<PushRange<Narrow>, Narrow>);
  set(kCore, NVTX_CBID_CORE_RangePushW, InDefaultDomain<PushRange<Wide>, Wide>);
  set(kCore, NVTX_CBID_CORE_RangePop, InDefaultDomain<PopRange>);
  constexpr NvtxCallbackModule kDomains = NVTX_CB_MODULE_CORE2;
  set(kDomains, NVTX_CBID_CORE2_DomainRangeStartEx, StartRange<Event>);
  set(kDomains, NVTX_CBID_CORE2_DomainRangeEnd, EndRange);
  set(kDomains, NVTX_CBID_CORE2_DomainRangePushEx, PushRange<Event>);
  set(kDomains, NVTX_CBID_CORE2_DomainRangePop, PopRange);
  set(kDomains, NVTX_CBID_CORE2_DomainRegisterStringA, RegisterString<char>);
  set(kDomains, NVTX_CBID_CORE2_DomainRegisterStringW, RegisterString<wchar_t>);
  set(kDomains, NVTX_CBID_CORE2_DomainCreateA, MakeHandle<nvtxDomainHandle_t, char>);
  set(kDomains, NVTX_CBID_CORE2_DomainCreateW, MakeHandle<nvtxDomainHandle_t, wchar_t>);
}

}  // namespace
}  // namespace mycudart::recorder

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) noexcept {
  const auto* nvtx = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (nvtx == nullptr || mycudart::recorder::Recorder::Get() == nullptr) return 0;
  mycudart::recorder::FillTables(*nvtx);
  return 1;
}
#endif
