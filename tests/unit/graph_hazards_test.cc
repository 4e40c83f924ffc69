#include "image/graph_hazards.h"

#include <gmock/gmock.h>

#include "support/fixtures.h"

namespace mycudart::test {
namespace {

Words Affected(const std::string& image) {
  const image::GraphHazards hazards = image::FindGraphHazards(image, 90);
  Words kernels = {"quiet", "prints", "calls", "counts"};
  std::erase_if(kernels, [&](const std::string& kernel) { return !hazards.Affect(kernel); });
  return kernels;
}

TEST(GraphHazards, AreFoundKernelByKernel) {
  EXPECT_EQ(Affected(Fixture("plain")), Words{});
  EXPECT_EQ(Affected(Fixture("hazards")), (Words{"prints", "counts"}));
}

TEST(GraphHazards, ACubinShowsCallsButNotTheGridsId) {
  EXPECT_EQ(Affected(Fixture("hazards_cubin")), (Words{"prints", "calls"}));
}

TEST(GraphHazards, OneInAFunctionOrUnreadableCodeAffectsEveryKernel) {
  EXPECT_THAT(Affected(Fixture("hazards_ptx")), testing::SizeIs(4));
  EXPECT_THAT(Affected(Fixture("hazards_debug")), testing::IsSupersetOf({"prints", "calls"}));
  EXPECT_THAT(Affected(Fixture("hazards").substr(0, 200)), testing::SizeIs(4));
}

}  // namespace
}  // namespace mycudart::test
