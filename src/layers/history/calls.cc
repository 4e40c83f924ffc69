#include "layers/history/calls.h"

#include <utility>

#include "layers/history/site.h"
#include "trace/record.h"

namespace mycudart::layers::history {
namespace {

constinit thread_local journal::Call* open_call = nullptr;

journal::Call* TakeCallSlot() {
  auto& calls = TheJournal().calls;
  const uint32_t thread = ThisThread();
  for (size_t i = 0; i < calls.size(); ++i) {
    journal::Call& call = calls[(thread + i) % calls.size()];
    if (uint32_t none = 0; std::atomic_ref(call.thread).compare_exchange_strong(none, thread))
      return &call;
  }
  return nullptr;
}

}  // namespace

void EnterCall(journal::Text function, bool wants_site) noexcept {
  journal::Call* call = open_call = open_call ?: TakeCallSlot();
  if (call == nullptr) return;
  NoteAwaited(0, 0);
  Put(call->site, wants_site ? FindSite() : 0);
  Put(call->start, trace::Now());
  Put(call->function, function);
}

void LeaveCall() noexcept {
  journal::Call* call = std::exchange(open_call, nullptr);
  if (call == nullptr) return;
  Put(call->function, 0);
  Put(call->thread, 0);
}

void NoteAwaited(uint32_t stream, uint64_t context) {
  if (open_call == nullptr) return;
  Put(open_call->stream, stream);
  Put(open_call->context, context);
}

}  // namespace mycudart::layers::history
