#include "image/kernel_uses.h"

#include <gmock/gmock.h>

#include "support/fixtures.h"

namespace mycudart::test {
namespace {

Words Affected(const std::string& image,
               image::KernelSet image::KernelUses::* use = &image::KernelUses::graph_hazards) {
  const image::KernelSet users = image::FindKernelUses(image, 90).*use;
  Words kernels = {"quiet", "prints", "calls", "counts"};
  std::erase_if(kernels, [&](const std::string& kernel) { return !users.Has(kernel); });
  return kernels;
}

TEST(KernelUses, AreFoundKernelByKernel) {
  EXPECT_EQ(Affected(Fixture("plain")), Words{});
  EXPECT_EQ(Affected(Fixture("hazards")), (Words{"prints", "counts"}));
  EXPECT_EQ(Affected(Fixture("hazards"), &image::KernelUses::assertions), Words{"quiet"});
}

TEST(KernelUses, ACubinShowsCallsButNotTheGridsId) {
  EXPECT_EQ(Affected(Fixture("hazards_cubin")), (Words{"prints", "calls"}));
}

TEST(KernelUses, OneInAFunctionOrUnreadableCodeAffectsEveryKernel) {
  EXPECT_THAT(Affected(Fixture("hazards_ptx")), testing::SizeIs(4));
  EXPECT_THAT(Affected(Fixture("hazards_debug")), testing::IsSupersetOf({"prints", "calls"}));
  EXPECT_THAT(Affected(Fixture("hazards").substr(0, 200)), testing::SizeIs(4));
}

}  // namespace
}  // namespace mycudart::test
