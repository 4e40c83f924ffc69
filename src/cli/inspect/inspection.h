// One file under `mycudart inspect`, and the forms in which it can be written out.
#pragma once
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/mapped_file.h"
#include "image/device_code.h"
#include "image/kernel_info.h"
#include "image/verdict.h"

namespace mycudart::cli {

// Images are unpacked one at a time, as they are written out: a library may hold gigabytes. So
// whatever takes an Inspection may throw image::Malformed.
struct Inspection {
  // Throws Failure if the file cannot be opened or has no device code.
  Inspection(const std::string& file_path, std::optional<int> architecture);

  // Without --sm, every image. With it, those that would run, or may.
  bool IsOfInterest(size_t fat_binary, const image::Entry& entry) const;

  // How many fat binaries have that fate.
  size_t Count(image::Fate fate) const;

  // What the verdicts come to. Only kRuns is an all-clear.
  enum class Conclusion : uint8_t { kRuns, kCannotRun, kLeftToDriver, kNothingSeen };
  Conclusion Conclude() const;

  std::string path;
  std::optional<int> gpu;
  MappedFile file;
  image::DeviceCode code;
  std::vector<image::Verdict> verdicts;  // One for each fat binary, if there is a `gpu`.
  bool saw_kernels = false;              // In the images that would run.
  size_t kept_as_data = 0;  // Fat binaries that are not judged. Counted if there is a `gpu`.
};

// The entry must be readable.
void ForEachKernel(const image::Entry& entry,
                   const std::function<void(const image::KernelInfo&)>& visit);

// The mangled names of the kernels in any of the images, sorted.
std::vector<std::string> KernelNames(const image::FatBinary& fat_binary);

const char* Name(image::Format format);
const char* Name(image::Compression compression);

struct Detail {
  bool kernels = true;
  bool demangle = true;
};

std::string AsText(const Inspection& inspection, Detail detail);

// One JSON object each.
std::string AsJson(const Inspection& inspection, Detail detail);
std::string ErrorAsJson(const std::string& path, const std::string& error);

// Writes the images of interest into `folder`, under names that begin with `stem`: all, or none if
// one would overwrite one of the `inputs` or a file of another kind. Returns how many it wrote.
// Throws std::runtime_error.
size_t Extract(const Inspection& inspection, const std::filesystem::path& folder,
               const std::string& stem, std::span<const std::string> inputs);

}  // namespace mycudart::cli
