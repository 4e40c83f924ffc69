#include <gtest/gtest.h>

#include "layers/staging/rules.h"

namespace mycudart {
namespace {

using namespace layers::staging;

constexpr size_t kMiB = 1 << 20;

TEST(StagingRules, WorkersGoByTheSizeTheDirectionAndTheCpus) {
  EXPECT_EQ(WorkersFor(256 * kMiB, /*to_device=*/true, 3), 0);
  EXPECT_EQ(WorkersFor(256 * kMiB, /*to_device=*/true, 4), 3);
  EXPECT_EQ(WorkersFor(256 * kMiB, /*to_device=*/true, 64), 8);
  EXPECT_EQ(WorkersFor(256 * kMiB, /*to_device=*/false, 64), 6);
  EXPECT_EQ(WorkersFor(8 * kMiB, /*to_device=*/true, 64), 4);
}

}  // namespace
}  // namespace mycudart
