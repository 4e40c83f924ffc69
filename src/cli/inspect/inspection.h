// One file under `mycudart inspect`.
#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "image/device_code.h"
#include "image/kernel_info.h"
#include "image/verdict.h"

namespace mycudart::cli {

// What the verdicts on a file or a package come to. Only kRuns is an all-clear.
enum class Conclusion : uint8_t { kRuns, kCannotRun, kUndecided, kNothingSeen };

// Images are unpacked one at a time, as they are written out: a library may hold gigabytes. So
// whatever takes an Inspection may throw image::Malformed.
struct Inspection {
  // `contents` must outlive it.
  Inspection(std::string file_path, image::Bytes contents, std::optional<int> architecture);

  bool HasCode() const;
  void RequireCode() const;  // Throws a Failure that says why there is none.

  // Without --sm, every image. With it, those that would run, or may.
  bool IsOfInterest(size_t fat_binary, const image::Entry& entry) const;

  // How many fat binaries have that fate.
  size_t Count(image::Fate fate) const;

  Conclusion Conclude() const;

  // Whether some of what runs is PTX, which the driver has to compile first.
  bool NeedsJit() const;

  std::string path;
  std::optional<int> gpu;
  image::Bytes bytes;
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

}  // namespace mycudart::cli
