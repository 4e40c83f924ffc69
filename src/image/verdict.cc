#include "image/verdict.h"

#include <algorithm>

#include "image/kernel_info.h"
#include "image/select.h"
#include "image/unpacked.h"

namespace mycudart::image {
namespace {

// What cannot be looked into, such as LTO-IR, may have some.
bool HasKernels(const FatBinary& fat_binary) {
  return std::ranges::any_of(fat_binary.images, [](const Entry& entry) {
    return !IsReadable(entry) || !ReadKernels(entry.target.kind, Unpacked(entry).bytes()).empty();
  });
}

bool MayFit(const Entry& entry, int gpu) {
  if (entry.target.kind != Kind::kConcatenated) return IsOpaque(entry.target.kind);
  return std::ranges::any_of(ReadParts(entry), [gpu](const Part& part) {
    return Fits(part.target, gpu) || IsOpaque(part.target.kind);
  });
}

Verdict JudgeAlone(const FatBinary& fat_binary, int gpu) {
  if (const Entry* chosen = Select(fat_binary.images, gpu)) return {Fate::kRuns, chosen};
  if (std::ranges::any_of(fat_binary.images, [gpu](const Entry& e) { return MayFit(e, gpu); }))
    return {Fate::kLeftToDriver};
  // An object with only functions or variables still stops a link.
  const bool matters =
      fat_binary.role == Role::kRelocatable ? !fat_binary.images.empty() : HasKernels(fat_binary);
  return {matters ? Fate::kCannotRun : Fate::kNoKernels};
}

// Which objects went into which device link is in a list that is filled only at run time. So all
// the objects of a file are taken to belong to each link, which errs towards "cannot run".
void JudgeDeviceLinks(std::span<const FatBinary> fat_binaries, std::span<Verdict> verdicts) {
  std::vector<size_t> links;
  std::vector<size_t> objects;
  for (size_t i = 0; i < fat_binaries.size(); ++i) {
    if (fat_binaries[i].role == Role::kLinked) links.push_back(i);
    if (fat_binaries[i].role == Role::kRelocatable) objects.push_back(i);
  }
  if (links.empty() || objects.empty()) return;

  const bool linkable =
      std::ranges::none_of(objects, [&](size_t i) { return verdicts[i].fate == Fate::kCannotRun; });
  const bool some_link_has_kernels = links.size() > 1 && std::ranges::any_of(links, [&](size_t i) {
                                       return HasKernels(fat_binaries[i]);
                                     });
  bool objects_needed = false;
  for (const size_t i : links) {
    Fate& fate = verdicts[i].fate;
    // nvcc's own last link step, beside the one that a library brought with it.
    const bool idle =
        fate == Fate::kNoKernels && !fat_binaries[i].images.empty() && some_link_has_kernels;
    if (fate == Fate::kRuns || fate == Fate::kLeftToDriver || idle) continue;
    fate = linkable ? Fate::kLinkedAtRunTime : Fate::kCannotRun;
    objects_needed = true;
  }
  if (objects_needed) return;
  for (const size_t i : objects) verdicts[i] = {Fate::kNotNeeded};
}

}  // namespace

std::vector<Verdict> Judge(std::span<const FatBinary> fat_binaries, int gpu) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(fat_binaries.size());
  for (const FatBinary& fat_binary : fat_binaries) verdicts.push_back(JudgeAlone(fat_binary, gpu));
  JudgeDeviceLinks(fat_binaries, verdicts);
  return verdicts;
}

}  // namespace mycudart::image
