// What an image was compiled for, and the GPUs on which it can run.
#pragma once
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mycudart::image {

enum class Kind : std::uint8_t {
  kCubin,
  kPtx,
  kLtoIr,
  kUnknown,
  kTileIr,
  kConcatenated,   // Several images that nvcc --concat has packed as one.
  kDriversChoice,  // No file has this: it is all of a container's entries, taken as one.
};

// The suffix of an architecture's name, from the most portable to the least.
enum class Variant : std::uint8_t {
  kPlain,     // sm_100
  kFamily,    // sm_100f
  kSpecific,  // sm_100a
};

struct Target {
  Kind kind = Kind::kCubin;
  int architecture = 0;  // 10 x major + minor.
  Variant variant = Variant::kPlain;

  auto operator<=>(const Target&) const = default;
};

// "cubin sm_90a", "PTX compute_75".
std::string Name(const Target& target);

// "", "f" or "a".
const char* Suffix(Variant variant);

// The option that has nvcc make a cubin for that GPU.
std::string Gencode(int gpu);

// Reads "90", "9.0", "sm_90" or "SM_90".
std::optional<int> ParseArchitecture(std::string_view text);

// Whether code for `target` runs on a GPU of architecture `gpu`.
bool Fits(const Target& target, int gpu);

// Whether only the driver can tell what an image of this kind is good for.
bool IsOpaque(Kind kind);

// The rule behind Fits, in words: "runs only on sm_80 to sm_89".
std::string WhereItRuns(const Target& target);

}  // namespace mycudart::image
