// A package is a zip, such as a wheel, or a folder: many files that are shipped as one.
#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "image/bytes.h"

namespace mycudart::cli {

enum class Packaging : uint8_t { kZip, kFolder };

// Goes by what is at `path`, not by its name. Nothing for any other file.
std::optional<Packaging> PackagingOf(const std::string& path);

inline const char* Name(Packaging packaging) {
  return packaging == Packaging::kZip ? "zip" : "folder";
}

// In a zip, the name is whatever its maker chose. So neither string is ever opened.
struct PackageFile {
  std::string name;  // In the package.
  std::string path;  // The package's, and then the name.
  uint64_t size = 0;
  image::Bytes bytes;  // Empty if it plainly has no device code, and so was not unpacked.
};

struct PackageVisitor {
  std::function<void(const PackageFile&)> visit;  // May throw image::Malformed.
  // For a file that cannot be read, after which the others are still visited.
  std::function<void(const std::string& path, const std::string& message)> complain;
  std::optional<std::string> skipped_folder;
};

// Visits a zip's members, or every file below a folder and the members of the zips among them.
// Only one is in memory at a time. Throws image::Malformed if `path` is a zip that is damaged,
// encrypted or over the limits on unpacked size.
void ForEachFile(const std::string& path, const PackageVisitor& visitor);

}  // namespace mycudart::cli
