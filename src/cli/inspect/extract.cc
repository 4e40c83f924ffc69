// An inspection's images, as files.
#include <list>

#include "cli/commands.h"
#include "cli/inspect/output.h"
#include "cli/mapped_file.h"
#include "image/bare_image.h"
#include "image/unpacked.h"
#include "output/file.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

// "sm_90a.cubin". Nothing in it is text from the file.
std::string Suffix(const image::Target& target) {
  constexpr const char* kExtensions[] = {".cubin", ".ptx", ".ltoir", ".bin", ".tilebc", ".bin"};
  return Concat("sm_", target.architecture, image::Suffix(target.variant),
                kExtensions[static_cast<int>(target.kind)]);
}

// Whether the file at `path` looks like an earlier extraction of such an image.
bool IsOfKind(const fs::path& path, image::Kind kind, std::string_view image) {
  if (!is_regular_file(path)) return false;
  const MappedFile file(path);
  if (kind == image::Kind::kPtx) return image::StartsWithPtx(file.bytes());
  if (kind == image::Kind::kCubin) return image::StartsWithCubin(file.bytes());
  return image::AsText(file.bytes()).starts_with(image.substr(0, 4));
}

// A link is replaced and not followed: nobody typed its name, and it could lead out of the folder.
void RequireReplaceable(const fs::path& path, image::Kind kind, std::string_view image,
                        std::span<const std::string> inputs) {
  const auto refuse = [&](std::string_view what) {
    throw Failure(Concat("--extract would overwrite ", path.native(), ", which is ", what,
                         ". Choose another folder"));
  };
  if (IsVacant(path)) return;
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (equivalent(path, input, absent) || equivalent(path.parent_path(), input, absent))
      refuse("being inspected");
  }
  if (!is_symlink(path) && !IsOfKind(path, kind, image)) refuse("not such an image");
}

}  // namespace

size_t Extract(const Inspection& inspection, const fs::path& folder, const std::string& stem,
               std::span<const std::string> inputs) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Failure(Concat("cannot make ", folder.native(), ": ", error.message()));
  std::list<Replacement> files;
  const auto add = [&](const std::string& numbered, const image::Target& target,
                       std::string_view contents) {
    if (target.kind == image::Kind::kPtx) contents = contents.substr(0, contents.find('\0'));
    const fs::path path = folder / (numbered + Suffix(target));
    RequireReplaceable(path, target.kind, contents, inputs);
    files.emplace_back(path, contents);
  };
  for (size_t i = 0; i < inspection.code.fat_binaries.size(); ++i) {
    const image::Container& images = inspection.code.fat_binaries[i].images;
    for (size_t j = 0; j < images.size(); ++j) {
      const image::Entry& entry = images[j];
      if (!inspection.IsOfInterest(i, entry)) continue;
      const std::string numbered = Concat(stem, ".", i + 1, ".", j + 1, ".");
      if (entry.compression == image::Compression::kUnsupported) {
        Say(Concat(numbered, Suffix(entry.target),
                   " is left out, since it is packed in an unknown way"));
        continue;
      }
      const image::Unpacked unpacked(entry);
      const std::string_view all = image::AsText(unpacked.bytes());
      if (entry.target.kind != image::Kind::kConcatenated) add(numbered, entry.target, all);
      int number = 0;
      for (const image::Part& part : image::ReadParts(entry))
        add(Concat(numbered, ++number, "."), part.target, all.substr(part.offset, part.size));
    }
  }
  for (Replacement& file : files) file.Commit();
  return files.size();
}

}  // namespace mycudart::cli
