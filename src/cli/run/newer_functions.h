// The library that defines the functions which the driver has and the shim lacks. See src/newer/.
#pragma once
#include <filesystem>
#include <span>
#include <string>

namespace mycudart::cli {

inline constexpr const char* kNewerLibrary = "libmycudart_newer.so";

// Makes it in the user's cache, unless it is there. Returns its folder, or nothing if it cannot be
// made or preloaded from there.
std::filesystem::path DefineNewerFunctions(std::span<const std::string> names);

}  // namespace mycudart::cli
