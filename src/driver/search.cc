#include "driver/search.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <set>
#include <span>

#include "base/processor.h"
#include "base/text.h"
#include "dl/dynamic_section.h"
#include "dl/loaded_object.h"
#include "image/bytes.h"

namespace mycudart::driver {
namespace {

constexpr std::string_view kDriverName = "libcuda.so.1";

// The first library that is linked to the driver, since its run path counts too. Or the program.
// Opening it would run its constructors, before their time if the program is still starting.
void* FindSeeker() {
  const auto seeker = FindObject([](const dl_phdr_info& object) {
    return DynamicSection(object).FindLibrary([](auto name) { return name == kDriverName; }) !=
           nullptr;
  });
  Dl_info unused{};
  void* library = nullptr;
  if (seeker) dladdr1(seeker->dlpi_phdr, &unused, &library, RTLD_DL_LINKMAP);
  return library ?: _r_debug.r_map;
}

std::vector<std::string> SearchedFolders() {
  void* seeker = FindSeeker();
  Dl_serinfo sizes{};
  if (dlinfo(seeker, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> buffer(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(seeker, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  std::vector<std::string> folders;
  for (const Dl_serpath& folder : std::span(&buffer[0].dls_serpath[0], sizes.dls_cnt))
    folders.emplace_back(folder.dls_name);
  return folders;
}

// The list ends with the system's folders, and does not say where they begin.
size_t CountSystemFolders(const std::vector<std::string>& folders) {
  std::set<std::string> system = {"/lib",     "/lib64",     Concat("/lib/", kMultiarchName),
                                  "/usr/lib", "/usr/lib64", Concat("/usr/lib/", kMultiarchName)};
  size_t count = 0;
  while (count < folders.size() && system.erase(folders[folders.size() - 1 - count]) != 0) ++count;
  return count;
}

std::string ReadCache() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/etc/ld.so.cache", "re"),
                                                   std::fclose);
  std::string bytes;
  std::array<char, 4096> block{};
  for (size_t size = block.size(); file && size == block.size(); bytes.append(block.data(), size))
    size = std::fread(block.data(), 1, block.size(), file.get());
  return bytes;
}

// The format is glibc's since 2.2. Offsets count from its header, which may follow an older table.
std::vector<std::string> PathsInCache() try {
  struct Header {
    std::array<char, 20> magic;
    uint32_t entries;
    std::array<uint32_t, 6> rest;
  };
  struct Entry {
    uint32_t kind;
    uint32_t name;
    uint32_t path;
    std::array<uint32_t, 3> rest;
  };
  std::string cache = ReadCache();
  cache.erase(0, cache.find("glibc-ld.so.cache1.1"));
  const auto text_at = [&](size_t offset) {
    return cache.c_str() + std::min(offset, cache.size());
  };
  std::vector<std::string> paths;
  for (size_t i = 0; i < image::Read<Header>(cache, 0, "its header").entries; ++i) {
    const auto entry = image::Read<Entry>(cache, sizeof(Header) + i * sizeof(Entry), "an entry");
    if (entry.kind == kKindInLinkersCache && text_at(entry.name) == kDriverName)
      paths.emplace_back(text_at(entry.path));
  }
  return paths;
} catch (const image::Malformed&) {
  return {};
}

}  // namespace

std::vector<std::string> FindCandidates() {
  std::vector<std::string> paths = SearchedFolders();
  const auto system = paths.end() - static_cast<ptrdiff_t>(CountSystemFolders(paths));
  for (std::string& path : paths) path += Concat("/", kDriverName);
  const std::vector<std::string> cached = PathsInCache();
  paths.insert(system, cached.begin(), cached.end());
  std::erase_if(paths, [](const std::string& path) { return access(path.c_str(), R_OK) != 0; });
  return paths;
}

}  // namespace mycudart::driver
