#include "cli/inspection.h"

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "image/contents.h"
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

// As the runtime would before it gave the image to the driver.
void CheckImage(const image::Entry& entry) {
  const image::Unpacked unpacked(entry);
  if (entry.target.kind == image::Kind::kCubin) {
    image::ReadCubin(unpacked.bytes());
  } else {
    image::ReadPtxKernels(unpacked.bytes());  // ReadPtx wants a final NUL, which a file lacks.
  }
}

}  // namespace

Inspection::Inspection(const std::string& file_path, std::optional<int> architecture)
    : path(file_path), gpu(architecture), file(path), code(image::ReadDeviceCode(file.bytes())) {
  if (std::ranges::all_of(code.fat_binaries, [](const auto& f) { return f.images.empty(); })) {
    throw Failure(Concat(path, ": ", WhyNoCode(file.bytes(), code)));
  }
  if (!gpu) return;
  verdicts = image::Judge(code.fat_binaries, *gpu);
  for (const image::Verdict& verdict : verdicts) {
    if (verdict.chosen != nullptr) CheckImage(*verdict.chosen);
  }
}

bool Inspection::IsOfInterest(size_t fat_binary, const image::Entry& entry) const {
  return !gpu || verdicts[fat_binary].chosen == &entry;
}

size_t Inspection::CountFailures() const {
  return std::ranges::count(verdicts, image::Fate::kCannotRun, &image::Verdict::fate);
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
