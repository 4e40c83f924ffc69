#include "cli/inspect/package.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "cli/commands.h"
#include "cli/inspect/zip_reader.h"
#include "cli/mapped_file.h"
#include "image/device_code.h"
#include "output/file.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

// The first bounds the memory that a zip can take, and the second the time.
constexpr uint64_t kMaxMemberSize = uint64_t{4} << 30;
constexpr uint64_t kMaxZipSize = uint64_t{32} << 30;

void RequireWithinLimits(const std::string& path) {
  const auto require = [](std::string_view what, uint64_t size, uint64_t limit) {
    if (size <= limit) return;
    throw image::Malformed(Concat(what, " would unpack to more than the limit of ",
                                  DescribeSize(limit), ". Unzip it, and inspect the folder"));
  };
  uint64_t total = 0;
  for (ZipReader zip(path); zip.Next();) {
    require(zip.name(), zip.size(), kMaxMemberSize);
    require("the zip", total += zip.size(), kMaxZipSize);
  }
}

// Calls `read`, and turns damage that it meets into a complaint.
void Guard(const std::string& path, const PackageVisitor& visitor, const auto& read) {
  try {
    read();
  } catch (const image::Malformed& damage) {
    visitor.complain(path, Concat(path, ": cannot be read: ", damage.what()));
  }
}

void VisitZip(const std::string& path, const std::string& prefix, const PackageVisitor& visitor) {
  constexpr uint64_t kHeadSize = 4096;
  RequireWithinLimits(path);
  for (ZipReader zip(path); zip.Next();) {
    const bool promising = image::MayHoldDeviceCode(zip.Unpack(kHeadSize));
    const PackageFile file{prefix + zip.name(), Concat(path, "/", zip.name()), zip.size(),
                           promising ? zip.Unpack(zip.size()) : image::Bytes()};
    Guard(file.path, visitor, [&] { visitor.visit(file); });
  }
}

// The regular files below `root`, sorted, and each under one name only.
std::set<fs::path> ListFiles(const fs::path& root, const PackageVisitor& visitor) {
  std::set<std::pair<dev_t, ino_t>> seen;
  // Returns the type of what `path` leads to, or 0 if that is nothing new.
  const auto meet = [&](const fs::path& path) -> mode_t {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) {
      return seen.emplace(status.st_dev, status.st_ino).second ? status.st_mode & S_IFMT : 0;
    }
    if (errno != ENOENT && errno != ELOOP && errno != ENOTDIR) {  // Those are broken links.
      visitor.complain(path, Concat(path.native(), ": ", std::strerror(errno)));
    }
    return 0;
  };
  // A link to a folder above would be a loop too, and take in all that is beside the root.
  for (fs::path above = canonical(root); above.has_relative_path();) {
    meet(above = above.parent_path());
  }
  std::error_code error;
  if (visitor.skipped_folder && !equivalent(root, *visitor.skipped_folder, error) && !error) {
    meet(*visitor.skipped_folder);
  }

  std::set<fs::path> files;
  for (std::deque<fs::path> pending = {root}; !pending.empty();) {
    const fs::path path = std::move(pending.front());
    pending.pop_front();
    const mode_t type = meet(path);
    if (type == S_IFREG) files.insert(path);
    if (type != S_IFDIR) continue;
    const std::set<fs::directory_entry> entries(fs::directory_iterator(path, error), {});
    if (error) visitor.complain(path, Concat(path.native(), ": ", error.message()));
    // Links wait until the end, so that a library goes by its own name.
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      pending.insert(entry->is_symlink(error) ? pending.end() : pending.begin(), entry->path());
    }
  }
  return files;
}

void VisitFolder(const fs::path& root, const PackageVisitor& visitor) {
  for (const fs::path& path : ListFiles(root, visitor)) {
    std::optional<MappedFile> file;
    try {
      file.emplace(path);
    } catch (const Failure& failure) {
      visitor.complain(path, failure.what());
      continue;
    }
    const std::string name = path.lexically_relative(root);
    const image::Bytes bytes = file->bytes();
    Guard(path, visitor, [&] {
      if (StartsWithZip(bytes)) return VisitZip(path, name + "/", visitor);
      visitor.visit({name, path, bytes.size(), bytes});
    });
  }
}

}  // namespace

std::optional<Packaging> PackagingOf(const std::string& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) return Packaging::kFolder;
  if (StartsWithZip(ReadStart(path, 4))) return Packaging::kZip;
  return std::nullopt;
}

void ForEachFile(const std::string& path, const PackageVisitor& visitor) {
  if (fs::is_directory(path)) return VisitFolder(path, visitor);
  VisitZip(path, "", visitor);
}

}  // namespace mycudart::cli
