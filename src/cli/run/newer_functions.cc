#include "cli/run/newer_functions.h"

#include <libelf.h>
#include <sys/statvfs.h>

#include <cstring>
#include <utility>

#include "cli/folders.h"
#include "cli/mapped_file.h"
#include "image/elf_file.h"
#include "output/file.h"

namespace mycudart::cli {
namespace {

// The table has its two sizes, the first symbol of each bucket, and the next one for each symbol.
void RebuildHashTable(std::string& library) {
  const image::ElfFile elf(library);
  const std::vector<image::ElfFile::Symbol> symbols = elf.Symbols(SHT_DYNSYM);
  for (const image::ElfFile::Section& section : elf.sections()) {
    if (section.header.sh_type != SHT_HASH) continue;
    const auto buckets = image::Read<uint32_t>(elf.Data(section), 0, "a hash table");
    std::vector<uint32_t> table = {buckets, static_cast<uint32_t>(symbols.size())};
    table.resize(2 + buckets + symbols.size());
    for (uint32_t i = 1; i < symbols.size(); ++i) {
      uint32_t& first = table[2 + elf_hash(std::string(symbols[i].name).c_str()) % buckets];
      table[2 + buckets + i] = std::exchange(first, i);
    }
    const size_t bytes = table.size() * sizeof(uint32_t);
    library.replace(section.header.sh_offset, bytes, reinterpret_cast<char*>(table.data()), bytes);
  }
}

// Empty if the names do not fit.
std::string WithNames(std::string library, std::span<const std::string> names) {
  const image::ElfFile elf(library);
  for (const image::ElfFile::Symbol& symbol : elf.Symbols(SHT_DYNSYM)) {
    if (names.empty() || !symbol.name.starts_with("mycudartNewer")) continue;
    const std::string& name = names.front();
    if (name.size() > symbol.name.size()) return {};
    std::memcpy(&library[symbol.name.data() - library.data()], name.c_str(), name.size() + 1);
    names = names.subspan(1);
  }
  RebuildHashTable(library);
  return names.empty() ? library : "";
}

// As cmake/Shim.cmake does for the installed libraries.
void MakePlatformFolders(const std::filesystem::path& folder) {
  for (const char* name :
       {"for-", "for-aarch64", "for-x86_64", "for-haswell", "for-xeon_phi", "i386/for-i686"})
    create_directories(folder / name);
  std::error_code there_already;
  std::filesystem::create_symlink("i386/for-i686", folder / "for-i686", there_already);
  create_symlink(PrivateFolder() / "i386/libempty.so", folder / "i386" / kNewerLibrary,
                 there_already);
}

}  // namespace

std::filesystem::path DefineNewerFunctions(std::span<const std::string> names) try {
  const MappedFile blank(PrivateFolder() / kNewerLibrary);
  const std::string library = WithNames(std::string(image::AsText(blank.bytes())), names);
  const std::filesystem::path folder = CacheFolder() / Concat(std::hash<std::string>()(library));
  if (library.empty() || !folder.is_absolute() ||
      folder.native().find_first_of(" :$") != std::string::npos)
    return {};
  if (ReadStart(folder / kNewerLibrary, library.size()) != library) {
    MakePlatformFolders(folder);
    Replacement(folder / kNewerLibrary, library).Commit();
  }
  struct statvfs disk{};
  return statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) == 0 ? folder : "";
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace mycudart::cli
