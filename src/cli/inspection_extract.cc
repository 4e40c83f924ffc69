// An inspection's images, as files.
#include <cstdio>

#include "cli/commands.h"
#include "cli/inspection.h"
#include "image/unpacked.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

// "sm_90a.cubin". Nothing in it is text from the file.
std::string Suffix(const image::Target& target) {
  constexpr const char* kExtensions[] = {".cubin", ".ptx", ".ltoir", ".bin"};
  return Concat("sm_", target.architecture, image::Suffix(target.variant),
                kExtensions[static_cast<int>(target.kind)]);
}

// Replaces what has that name, and never writes through it: a link could lead out of the folder.
void WriteFile(const fs::path& path, std::string_view contents) {
  std::error_code ignored;  // fopen will tell.
  fs::remove(path, ignored);
  std::FILE* file = std::fopen(path.c_str(), "wbx");
  const bool written =
      file != nullptr && std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    throw Failure(Concat("cannot write ", path.native(), ": ", std::strerror(errno)));
  }
}

}  // namespace

size_t Extract(const Inspection& inspection, const fs::path& folder, const std::string& stem) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Failure(Concat("cannot make ", folder.native(), ": ", error.message()));
  size_t count = 0;
  for (size_t i = 0; i < inspection.code.fat_binaries.size(); ++i) {
    const image::Container& images = inspection.code.fat_binaries[i].images;
    for (size_t j = 0; j < images.size(); ++j) {
      const image::Entry& entry = images[j];
      if (!inspection.IsOfInterest(i, entry)) continue;
      const std::string name = Concat(stem, ".", i + 1, ".", j + 1, ".", Suffix(entry.target));
      if (entry.compression == image::Compression::kUnsupported) {
        Say(Concat(name, " is left out, since it is packed in an unknown way"));
        continue;
      }
      const image::Unpacked unpacked(entry);
      std::string_view contents = image::AsText(unpacked.bytes());
      if (entry.target.kind == image::Kind::kPtx)
        contents = contents.substr(0, contents.find('\0'));
      WriteFile(folder / name, contents);
      ++count;
    }
  }
  return count;
}

}  // namespace mycudart::cli
