// So much device memory was refused, or given. Allocators free their caches and try again, so
// getting as much ends a shortage.
#pragma once
#include "layers/tracker/site.h"
#include "layers/tracker/storage.h"

namespace mycudart::layers::tracker {

inline void NoteShortage(size_t size) noexcept {
  journal::Shortage& shortage = TheJournal().header.shortage;
  Put(shortage.size, size);
  Put(shortage.site, FindSite());
  Put(shortage.time, Tick());
}

inline void NoteSupply(size_t size) noexcept {
  journal::Shortage& shortage = TheJournal().header.shortage;
  if (size >= Get(shortage.size)) Put(shortage.time, 0);
}

}  // namespace mycudart::layers::tracker
