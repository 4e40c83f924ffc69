#include "symbols/site.h"

#include <alloca.h>
#include <gmock/gmock.h>

namespace mycudart::symbols {
namespace {

constinit uint32_t sites_kept = 0;

[[gnu::noinline]] uint32_t ReadBelowPadding(SiteReader& reader, size_t bytes) {
  volatile char* padding = static_cast<char*>(alloca(bytes + 1));
  *padding = 0;
  return reader.Read();
}

TEST(SiteReader, AFrameOfVaryingSizeIsOneSiteAndLeavesRoomForOthers) {
  SiteReader reader([](std::string_view /*site*/) { return ++sites_kept; });
  std::set<uint32_t> sites;
  for (size_t i = 0; i < 40'000; ++i) sites.insert(ReadBelowPadding(reader, 64 * i));
  const uint32_t first = sites_kept;
  EXPECT_THAT(sites, testing::ElementsAre(first));
  EXPECT_EQ(reader.Read(), first + 1);
}

}  // namespace
}  // namespace mycudart::symbols
