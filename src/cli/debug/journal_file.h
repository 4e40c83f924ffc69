#pragma once
#include <sys/mman.h>
#include <sys/stat.h>

#include <memory>

#include "journal/layout.h"

namespace mycudart::cli {

// Another process's journal, which outlasts it. Null if the file is not one of this release.
inline std::shared_ptr<const journal::Journal> MapJournal(int file) {
  using journal::Journal;
  struct stat status{};
  if (fstat(file, &status) != 0 || status.st_size != sizeof(Journal)) return nullptr;
  void* start = mmap(nullptr, sizeof(Journal), PROT_READ, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) return nullptr;
  const std::shared_ptr<const Journal> journal(
      static_cast<Journal*>(start), [](Journal* mapped) { munmap(mapped, sizeof *mapped); });
  return journal::Get(journal->header.version) == journal::Header::kVersion ? journal : nullptr;
}

}  // namespace mycudart::cli
