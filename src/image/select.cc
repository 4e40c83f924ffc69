#include "image/select.h"

#include <algorithm>
#include <tuple>

#include "base/settings.h"

namespace mycudart::image {

Accept AcceptedImages() {
  // As the driver reads them: the older name counts only without the newer.
  static const bool forced = IsDriverSwitchOn(
      std::getenv("CUDA_FORCE_PTX_JIT") != nullptr ? "CUDA_FORCE_PTX_JIT" : "CUDA_FORCE_JIT");
  static const bool is_on_cpu = IsCpuDeviceChosen();
  return forced || is_on_cpu ? Accept::kOnlyPtx : Accept::kCubinOrPtx;
}

const Entry* Select(const Container& container, int gpu, Accept accept) {
  const auto rank = [](const Target& target) {
    return std::tuple(target.kind == Kind::kCubin, target.architecture, target.variant);
  };
  const Entry* best = nullptr;
  for (const Entry& entry : container) {
    if (!Fits(entry.target, gpu)) continue;
    if (accept == Accept::kOnlyPtx && entry.target.kind != Kind::kPtx) continue;
    if (best == nullptr || rank(entry.target) > rank(best->target)) best = &entry;
  }
  return best;
}

bool IsLeftToDriver(const Container& container) {
  return std::ranges::any_of(container, [](const Entry& e) { return IsOpaque(e.target.kind); });
}

Entry DriversChoice(const Container& container, int gpu) {
  const Bytes last = container.back().whole;
  Entry entry;
  entry.target = {Kind::kDriversChoice, gpu};
  entry.whole = entry.payload = {container.front().whole.data(), last.data() + last.size()};
  entry.unpacked_size = entry.whole.size();
  return entry;
}

}  // namespace mycudart::image
