#include "cli/inspect/inspection.h"

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "image/contents.h"
#include "image/select.h"
#include "image/unpacked.h"

namespace mycudart::cli {
namespace {

using image::Format;

std::string WhyNoCode(image::Bytes file, const image::DeviceCode& code) {
  if (file.empty()) return "the file is empty";
  if (image::AsText(file).starts_with("!<thin>\n")) {
    return "a thin archive only names its members: inspect those";
  }
  if (code.format == Format::kUnknown) {
    return "no device code: it is not a 64-bit ELF file, an archive, a fat binary or PTX";
  }
  const bool needs_runtime = code.linkage && !code.linkage->shared.empty();
  return Concat("no device code in this ", Name(code.format),
                needs_runtime ? Concat(", though it needs ", code.linkage->shared) : "");
}

// Checks the image too, as the runtime would before it gave it to the driver.
bool CheckForKernels(const image::Entry& entry) {
  const image::Unpacked unpacked(entry);
  if (entry.target.kind == image::Kind::kCubin)
    return !image::ReadCubin(unpacked.bytes()).kernels.empty();
  return !image::ReadPtxKernels(unpacked.bytes())
              .empty();  // ReadPtx wants a NUL, which a file lacks.
}

}  // namespace

Inspection::Inspection(std::string file_path, image::Bytes contents,
                       std::optional<int> architecture)
    : path(std::move(file_path)),
      gpu(architecture),
      bytes(contents),
      code(image::ReadDeviceCode(bytes)) {
  if (!gpu) return;
  verdicts = image::Judge(code.fat_binaries, *gpu);
  for (const image::Verdict& verdict : verdicts) {
    if (verdict.chosen != nullptr) saw_kernels |= CheckForKernels(*verdict.chosen);
  }
  kept_as_data = image::CountKeptAsData(bytes, code);
}

bool Inspection::HasCode() const {
  return std::ranges::any_of(code.fat_binaries, [](const auto& f) { return !f.images.empty(); });
}

void Inspection::RequireCode() const {
  if (!HasCode()) throw Failure(Concat(path, ": ", WhyNoCode(bytes, code)));
}

bool Inspection::IsOfInterest(size_t fat_binary, const image::Entry& entry) const {
  if (!gpu) return true;
  const auto [fate, chosen] = verdicts[fat_binary];
  return fate == image::Fate::kLeftToDriver ? IsOpaque(entry.target.kind) : chosen == &entry;
}

size_t Inspection::Count(image::Fate fate) const {
  return std::ranges::count(verdicts, fate, &image::Verdict::fate);
}

Conclusion Inspection::Conclude() const {
  if (Count(image::Fate::kCannotRun) != 0) return Conclusion::kCannotRun;
  if (Count(image::Fate::kLeftToDriver) != 0) return Conclusion::kUndecided;
  // An object's functions are there for others' kernels, so it is enough that they fit.
  const bool only_objects =
      HasCode() && std::ranges::all_of(code.fat_binaries, [](const auto& fat_binary) {
        return fat_binary.role == image::Role::kRelocatable;
      });
  return saw_kernels || only_objects ? Conclusion::kRuns : Conclusion::kNothingSeen;
}

bool Inspection::NeedsJit() const {
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const image::Entry* chosen = verdicts[i].chosen;
    if (chosen != nullptr && chosen->target.kind == image::Kind::kPtx &&
        !image::IsLeftToDriver(code.fat_binaries[i].images)) {
      return true;
    }
  }
  return false;
}

void ForEachKernel(const image::Entry& entry,
                   const std::function<void(const image::KernelInfo&)>& visit) {
  const image::Unpacked unpacked(entry);
  for (const image::KernelInfo& kernel : image::ReadKernels(entry.target.kind, unpacked.bytes())) {
    visit(kernel);
  }
}

std::vector<std::string> KernelNames(const image::FatBinary& fat_binary) {
  std::set<std::string> names;
  for (const image::Entry& entry : fat_binary.images) {
    if (!image::IsReadable(entry)) continue;
    ForEachKernel(entry, [&](const image::KernelInfo& kernel) { names.emplace(kernel.name); });
  }
  return {names.begin(), names.end()};
}

const char* Name(Format format) {
  constexpr const char* kNames[] = {"unknown", "executable", "shared library", "object",
                                    "archive", "fat binary", "cubin",          "PTX"};
  return kNames[static_cast<int>(format)];
}

const char* Name(image::Compression compression) {
  constexpr const char* kNames[] = {"none", "LZ4", "zstd", "unknown"};
  return kNames[static_cast<int>(compression)];
}

}  // namespace mycudart::cli
