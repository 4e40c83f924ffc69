#include "image/select.h"

#include <tuple>

namespace mycudart::image {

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

}  // namespace mycudart::image
