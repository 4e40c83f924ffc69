// The forms in which `mycudart inspect` writes what it has found.
#pragma once
#include <filesystem>
#include <span>
#include <string>

#include "cli/inspect/inspection.h"
#include "cli/inspect/package_verdict.h"
#include "cli/inspect/sizes.h"

namespace mycudart::cli {

struct Detail {
  bool kernels = true;
  bool demangle = true;
  bool all_rows = false;  // Otherwise a summary keeps to about one screen.
};

// `before` is null without --since.
std::string AsText(const Inspection& inspection, Detail detail);
std::string DescribeBundledDriver(const std::string& name);
std::string AsText(const PackageVerdict& verdict, Detail detail);
std::string AsText(const Sizes& sizes, const Sizes* before, Detail detail);

// One JSON object each. A package's `files` are such objects, and its `verdict` is null without
// --sm.
std::string AsJson(const Inspection& inspection, Detail detail);
std::string AsJson(const std::string& path, std::string_view format,
                   std::span<const std::string> files, const PackageVerdict* verdict);
std::string AsJson(const Sizes& sizes, const Sizes* before, Detail detail);
std::string ErrorAsJson(const std::string& path, const std::string& error);

// Writes the images of interest into `folder`, under names that begin with `stem`: all, or none if
// one would overwrite one of the `inputs` or a file of another kind. Returns how many it wrote.
// Throws std::runtime_error.
size_t Extract(const Inspection& inspection, const std::filesystem::path& folder,
               const std::string& stem, std::span<const std::string> inputs);

}  // namespace mycudart::cli
