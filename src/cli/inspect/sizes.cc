#include "cli/inspect/sizes.h"

#include <algorithm>

#include "symbols/demangle.h"

namespace mycudart::cli {
namespace {

using KernelSizes = std::map<std::string, Sizes::Kernel>;
using TargetSizes = std::vector<std::pair<image::Target, Sizes::Images>>;

void MeasureImage(const image::Entry& entry, TargetSizes& images) {
  const std::vector<image::Part> parts = image::ReadParts(entry);
  if (parts.empty())
    images.push_back({entry.target, {1, entry.payload.size(), entry.unpacked_size}});
  // Concatenated images are compressed as one, so each gets its share of the stored size.
  for (const image::Part& part : parts) {
    const uint64_t stored = entry.payload.size() * part.size / std::max(entry.unpacked_size, 1UL);
    images.push_back({part.target, {1, stored, part.size}});
  }
}

void MeasureKernels(const image::Entry& entry, KernelSizes& kernels) {
  ForEachKernel(entry, [&](const image::KernelInfo& info) {
    Sizes::Kernel& kernel = kernels[std::string(info.name)];
    ++kernel.images;
    (entry.target.kind == image::Kind::kPtx ? kernel.ptx : kernel.cubin) += info.code_size;
  });
}

// "lib-1.2.data/libk-0a1b2c3d.so.1" without its versions and auditwheel's hash.
std::string WithoutVersions(const std::string& name) {
  std::string words;
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of("/-."));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    const bool hash =
        word.size() == 8 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    if (!hash && word.find_first_of("0123456789") != 0) words += Concat(word, "/");
  }
  return words;
}

// Gives what was only renamed its new name, so that it does not seem removed and added. `essence`
// is what stays of a name from one build to the next.
template <typename Figures>
std::map<std::string, Figures> WithNewNames(std::map<std::string, Figures> before,
                                            const std::map<std::string, Figures>& now,
                                            std::string (*essence)(const std::string&)) {
  std::multimap<std::string, std::string> gone;
  for (const auto& [name, figures] : before) {
    if (!now.contains(name)) gone.emplace(essence(name), name);
  }
  for (const auto& [name, figures] : now) {
    if (gone.empty() || before.contains(name)) continue;
    const std::string key = essence(name);
    if (gone.count(key) == 1) before[name] = before.extract(gone.extract(key).mapped()).mapped();
  }
  return before;
}

template <typename Key, typename Figures>
std::vector<SizeRow<Key, Figures>> SideBySide(const std::map<Key, Figures>& now,
                                              const std::map<Key, Figures>& before) {
  std::map<Key, std::pair<Figures, Figures>> both;
  for (const auto& [key, figures] : now) both[key].first = figures;
  for (const auto& [key, figures] : before) both[key].second = figures;
  std::vector<SizeRow<Key, Figures>> rows;
  rows.reserve(both.size());
  for (const auto& [key, pair] : both) rows.push_back({key, pair.first, pair.second});
  return rows;
}

uint64_t Distance(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

}  // namespace

void Sizes::Add(const std::string& name, uint64_t size, const Inspection& inspection,
                bool with_kernels) {
  TargetSizes new_images;
  KernelSizes new_kernels;
  for (const image::FatBinary& fat_binary : inspection.code.fat_binaries) {
    for (const image::Entry& entry : fat_binary.images) {
      MeasureImage(entry, new_images);
      if (with_kernels && image::IsReadable(entry)) MeasureKernels(entry, new_kernels);
    }
  }
  const std::vector<image::Container> data = FindKeptAsData(inspection.bytes, inspection.code);
  for (const image::Container& container : data) {
    for (const image::Entry& entry : container) MeasureImage(entry, new_images);
  }

  File& file = files[name];
  file.size += size;
  total.size += size;
  kept_as_data += data.size();
  for (const auto& [target, images] : new_images) {
    Images& sum = targets[target];
    sum = {sum.count + images.count, sum.stored + images.stored, sum.unpacked + images.unpacked};
    file.device_code += images.stored;
    total.device_code += images.stored;
  }
  for (const auto& [mangled, kernel] : new_kernels) {
    Kernel& sum = kernels[mangled];
    sum = {sum.images + kernel.images, sum.cubin + kernel.cubin, sum.ptx + kernel.ptx};
  }
}

SizeTables::SizeTables(const Sizes& now, const Sizes* before) {
  const Sizes nothing;
  const Sizes& old = before != nullptr ? *before : nothing;
  targets = SideBySide(now.targets, old.targets);
  files = SideBySide(now.files, WithNewNames(old.files, now.files, WithoutVersions));
  // nvcc puts a hash in the mangled name of a kernel that is local to its file.
  kernels = SideBySide(now.kernels, WithNewNames(old.kernels, now.kernels, Demangle));

  // A wheel can also grow by host code or data.
  const auto weigh_file = [&](const auto& row) {
    return std::max(Distance(row.now.device_code, row.before.device_code),
                    before != nullptr ? Distance(row.now.size, row.before.size) : 0);
  };
  std::erase_if(files, [&](const auto& row) { return row.now.device_code + weigh_file(row) == 0; });
  std::ranges::stable_sort(files, std::greater(), weigh_file);
  std::ranges::stable_sort(kernels, std::greater(), [](const auto& row) {
    return Distance(row.now.cubin + row.now.ptx, row.before.cubin + row.before.ptx);
  });
}

}  // namespace mycudart::cli
