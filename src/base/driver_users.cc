// Objects are read in memory, as the dynamic linker read them: their files may be gone or replaced.
#include "base/driver_users.h"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <span>

#include "base/text.h"
#include "major/major.h"

namespace mycudart {
namespace {

bool LeadsToDriver(std::string_view name) {
  const bool is_drivers =
      name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
  return is_drivers || name == "dlopen" || name == "dlmopen" || name == "dlsym" ||
         name == "dlvsym" || name.starts_with("cudaGetDriverEntryPoint") ||
         name == "cudaGetExportTable";
}

bool IsOursOrTheDrivers(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(
      std::array{"libmycudart.so", "libmycudart_preload.so", "libmycudart_alias.so",
                 "libmycudart_trace.so", "libcuda.so", "libnvidia-"},
      [=](const char* start) { return file.starts_with(start); });
}

// Ours for the other major version is loaded in case it is needed, and harmless unless it is.
bool IsOtherRuntime(std::string_view name) {
  return (name.starts_with("libcudart.so.") || name.starts_with("libmycudart.so.")) &&
         std::strtol(&name.back() - 1, nullptr, 10) != major::kNumber;
}

class DynamicSection {
 public:
  explicit DynamicSection(const dl_phdr_info& object) : base_(object.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      if (segment.p_type != PT_DYNAMIC) continue;
      const auto* first = reinterpret_cast<const Elf64_Dyn*>(base_ + segment.p_vaddr);
      const Elf64_Dyn* entry = first;
      for (; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag < DT_NUM) values_[entry->d_tag] = entry->d_un.d_val;
      }
      entries_ = {first, entry};
    }
  }

  const char* FindLibrary(bool (*wanted)(std::string_view)) const {
    for (const Elf64_Dyn& entry : entries_) {
      if (entry.d_tag != DT_NEEDED) continue;
      const char* name = Table<char>(DT_STRTAB) + entry.d_un.d_val;
      if (wanted(name)) return name;
    }
    return nullptr;
  }

  // Every import has a relocation, in one of two tables. Null if there is no such import.
  const char* FindImport(bool (*wanted)(std::string_view)) const {
    for (const auto& [table, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& relocation :
           std::span(Table<Elf64_Rela>(table), values_[bytes] / sizeof(Elf64_Rela))) {
        const Elf64_Sym& symbol = Table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
        const char* name = Table<char>(DT_STRTAB) + symbol.st_name;
        if (symbol.st_shndx == SHN_UNDEF && wanted(name)) return name;
      }
    }
    return nullptr;
  }

 private:
  // The dynamic linker adds the base to these addresses, where it can write to them.
  template <typename T>
  const T* Table(int tag) const {
    return reinterpret_cast<const T*>(values_[tag] < base_ ? base_ + values_[tag] : values_[tag]);
  }

  uint64_t base_;
  std::span<const Elf64_Dyn> entries_;
  std::array<uint64_t, DT_NUM> values_{};
};

struct User {
  const char* file = nullptr;
  const char* import = nullptr;
};

int Examine(dl_phdr_info* object, size_t /*size*/, void* result) {
  if (IsOursOrTheDrivers(object->dlpi_name)) return 0;
  const DynamicSection section(*object);
  User& user = *static_cast<User*>(result);
  user = {*object->dlpi_name != '\0' ? object->dlpi_name : program_invocation_name,
          section.FindImport(LeadsToDriver) ?: section.FindLibrary(IsOtherRuntime)};
  return user.import != nullptr ? 1 : 0;
}

}  // namespace

std::string FindOtherDriverUser() {
  // Without a dynamic linker of its own, a program may have dlopen inside it.
  if (getauxval(AT_BASE) == 0)
    return Concat(Printable(program_invocation_name), " may be linked statically");
  User user;
  if (dl_iterate_phdr(Examine, &user) == 0) return {};
  return Concat(Printable(user.file), " imports ", Printable(user.import));
}

}  // namespace mycudart
