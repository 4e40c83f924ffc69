#include "layers/tracker/site.h"

#include "base/set_once.h"

namespace mycudart::layers::tracker {
namespace {

// A program with ever new stacks must leave room for the names of its kernels.
constexpr size_t kQuartersOfTexts = 2;

constinit std::atomic<symbols::SiteReader*> site_reader{nullptr};

}  // namespace

void PrepareSites() {
  if (site_reader != nullptr) return;
  const auto store = [](std::string_view site) { return KeepText(site, kQuartersOfTexts); };
  SetOnce(site_reader, std::make_unique<symbols::SiteReader>(store));
}

journal::Text ReadSite(symbols::Depth depth) noexcept {
  return site_reader.load(std::memory_order_acquire)->Read(depth);
}

}  // namespace mycudart::layers::tracker
