// The journal's table of driver calls that have not returned. Only the shim sees them all.
#pragma once
#include "layers/history/storage.h"

namespace mycudart::layers::history {

// `function` is from Keep.
void EnterCall(journal::Text function, bool wants_site) noexcept;
void LeaveCall() noexcept;

// Says what the thread's call waits for. See journal::Call.
void NoteAwaited(uint32_t stream, uint64_t context);

}  // namespace mycudart::layers::history
