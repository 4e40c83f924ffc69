#include "image/target.h"

#include <charconv>
#include <limits>

#include "base/text.h"

namespace mycudart::image {
namespace {

constexpr int kEveryLaterGpu = std::numeric_limits<int>::max();

bool IsCode(const Target& target) {
  return target.kind == Kind::kCubin || target.kind == Kind::kPtx;
}

// Code runs from its own architecture up to this one.
int NewestGpu(const Target& target) {
  if (target.variant == Variant::kSpecific) return target.architecture;
  if (target.kind == Kind::kPtx && target.variant == Variant::kPlain) return kEveryLaterGpu;
  // CUDA 12's sm_101 is a family of its own, which CUDA 13 calls sm_110.
  if (target.architecture == 101) return 101;
  return target.architecture / 10 * 10 + 9;
}

}  // namespace

std::string Name(const Target& target) {
  const std::string architecture = Concat(target.architecture, Suffix(target.variant));
  switch (target.kind) {
    case Kind::kCubin:
      return "cubin sm_" + architecture;
    case Kind::kPtx:
      return "PTX compute_" + architecture;
    case Kind::kLtoIr:
      return "LTO-IR lto_" + architecture;
    case Kind::kTileIr:
      return "Tile IR compute_" + architecture;
    case Kind::kConcatenated:
      return "concatenated images (--concat)";
    case Kind::kDriversChoice:
      return "the driver's choice for sm_" + architecture;
    case Kind::kUnknown:
      break;
  }
  return "an unknown kind of image for sm_" + architecture;
}

const char* Suffix(Variant variant) {
  constexpr const char* kSuffixes[] = {"", "f", "a"};
  return kSuffixes[static_cast<int>(variant)];
}

std::string Gencode(int gpu) { return Concat("-gencode arch=compute_", gpu, ",code=sm_", gpu); }

std::optional<int> ParseArchitecture(std::string_view text) {
  text = Trim(text);
  if (EqualsIgnoreCase(text.substr(0, 3), "sm_")) text.remove_prefix(3);
  if (EqualsIgnoreCase(text.substr(0, 8), "compute_")) text.remove_prefix(8);
  // sm_90a and sm_100f name code that only such a GPU runs.
  if (!text.empty() && std::string_view("aAfF").find(text.back()) != std::string_view::npos)
    text.remove_suffix(1);
  std::string digits(text);
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  int architecture = 0;
  const char* end = digits.data() + digits.size();
  const bool whole = std::from_chars(digits.data(), end, architecture).ptr == end;
  if (!whole || architecture < 10 || architecture > 255) return std::nullopt;
  return architecture;
}

bool Fits(const Target& target, int gpu) {
  return IsCode(target) && target.architecture <= gpu && gpu <= NewestGpu(target);
}

bool IsOpaque(Kind kind) {
  return kind != Kind::kCubin && kind != Kind::kPtx && kind != Kind::kLtoIr;
}

std::string WhereItRuns(const Target& target) {
  if (target.kind == Kind::kLtoIr) return "is input for the device linker (nvcc -dlto)";
  if (IsOpaque(target.kind)) return "is for the driver to judge";
  const int newest = NewestGpu(target);
  if (newest == kEveryLaterGpu) return Concat("needs sm_", target.architecture, " or newer");
  if (newest == target.architecture) return Concat("runs only on sm_", newest);
  return Concat("runs only on sm_", target.architecture, " to sm_", newest);
}

}  // namespace mycudart::image
