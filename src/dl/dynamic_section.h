// What a loaded object needs from others. It is read in memory, as the dynamic linker read it: the
// file may be gone or replaced.
#pragma once
#include <absl/functional/function_ref.h>
#include <link.h>

#include <span>
#include <string_view>

namespace mycudart {

// The searches return the first name that is wanted, or null.
class DynamicSection {
 public:
  using Wanted = absl::FunctionRef<bool(const char* name)>;

  explicit DynamicSection(const dl_phdr_info& object);

  std::string_view Soname() const;  // Empty if it has none.

  const char* FindLibrary(Wanted wanted) const;
  const char* FindImport(Wanted wanted) const;

  // Of the functions that it must have with that version, and that may be bound at their first
  // call.
  const char* FindLazyImport(std::string_view version, Wanted wanted) const;

  // Visits the places from which the object takes the addresses of what it imports.
  void ForEachSlot(absl::FunctionRef<void(const char* name, void** slot)> visit) const;

 private:
  using WantedRelocation = absl::FunctionRef<bool(const char* name, const Elf64_Rela&)>;

  const char* FindRelocation(WantedRelocation wanted) const;  // Of an import.
  uint64_t Value(int64_t tag) const;                          // 0 if there is none.
  template <typename T>
  const T* Table(int64_t tag) const;
  std::span<const Elf64_Rela> Relocations(int64_t table, int64_t bytes) const;
  int IndexOfVersion(std::string_view version) const;  // 0 if it is not needed.

  uint64_t base_;
  std::span<const Elf64_Dyn> entries_;
};

}  // namespace mycudart
