#include <gmock/gmock.h>

#include "layers/cache/blocks.h"

namespace mycudart::layers::cache {
namespace {

// Returns how many have had to make room, or -1 if it is not kept.
int FreeBlock(Blocks& blocks, CUdeviceptr address, size_t size) {
  blocks.NoteLive({address, size});
  const std::optional<Block> block = blocks.NoteFree(address);
  if (!block) return -1;
  blocks.Keep(*block);
  return static_cast<int>(blocks.TakeExcess().size());
}

TEST(CacheBlocks, OnlyASizeThatComesAgainIsKeptAndOnlyThatSizeGetsIt) {
  Blocks blocks(1000);
  EXPECT_EQ(FreeBlock(blocks, 4096, 100), -1);
  EXPECT_EQ(FreeBlock(blocks, 8192, 100), 0);
  EXPECT_FALSE(blocks.NoteFree(8192));
  EXPECT_FALSE(blocks.Reuse(99, 0));
  EXPECT_FALSE(blocks.Reuse(100, /*context_id=*/1));
  EXPECT_EQ(blocks.Reuse(100, 0).value_or(Block()).address, 8192);
  EXPECT_FALSE(blocks.Reuse(100, 0));
}

TEST(CacheBlocks, AreBoundedInBytesAndInNumber) {
  Blocks blocks(1000);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(FreeBlock(blocks, 4096, 1001), -1);
  for (CUdeviceptr i = 1; i <= 10; ++i) FreeBlock(blocks, i << 12, 400);
  EXPECT_THAT(blocks.kept(), testing::ElementsAre(testing::Field(&Block::address, 9 << 12),
                                                  testing::Field(&Block::address, 10 << 12)));
  for (CUdeviceptr i = 11; i <= 200; ++i) FreeBlock(blocks, i << 12, 1);
  EXPECT_EQ(blocks.kept().size(), Blocks::kMostKept);
}

}  // namespace
}  // namespace mycudart::layers::cache
