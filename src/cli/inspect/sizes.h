// Where the bytes of a file or a package go, and how that differs from an older one.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/inspect/inspection.h"

namespace mycudart::cli {

struct Sizes {
  struct Images {
    uint64_t count = 0;
    uint64_t stored = 0;  // In their fat binaries, before any zip's compression.
    uint64_t unpacked = 0;
  };
  struct File {
    uint64_t size = 0;
    uint64_t device_code = 0;  // As stored.
  };
  // Summed over the images that have a kernel of that mangled name.
  struct Kernel {
    uint64_t images = 0;
    uint64_t cubin = 0;
    uint64_t ptx = 0;
  };

  // Adds nothing if it throws image::Malformed. Only the kernels need images unpacked.
  void Add(const std::string& name, uint64_t size, const Inspection& inspection, bool with_kernels);

  std::string path;
  std::string format;
  bool is_package = false;
  std::optional<uint64_t> zip_size;
  File total;
  size_t kept_as_data = 0;  // Fat binaries whose images count, but not their kernels.
  size_t unreadable = 0;    // Files that do not count at all.
  std::map<image::Target, Images> targets;
  std::map<std::string, File> files;  // Those without device code too.
  std::map<std::string, Kernel> kernels;
};

// Figures are zero on the side that lacks the key.
template <typename Key, typename Figures>
struct SizeRow {
  Key key;
  Figures now;
  Figures before;
};

// Targets are in their own order. Files and kernels come by how much they have changed, which
// without `before` is by size. A file has a row if it has device code or has changed in size.
struct SizeTables {
  SizeTables(const Sizes& now, const Sizes* before);

  std::vector<SizeRow<image::Target, Sizes::Images>> targets;
  std::vector<SizeRow<std::string, Sizes::File>> files;
  std::vector<SizeRow<std::string, Sizes::Kernel>> kernels;
};

}  // namespace mycudart::cli
