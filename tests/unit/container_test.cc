#include "image/container.h"

#include <gmock/gmock.h>

#include <random>

#include "image/contents.h"
#include "image/unpacked.h"
#include "support/fixtures.h"

namespace mycudart::image {
namespace {

using namespace mycudart::test;
using testing::HasSubstr;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

// Reads all that the runtime would.
void ReadWhole(const std::string& bytes) {
  const std::vector<char> exact(bytes.begin(), bytes.end());  // So that ASan sees an overrun.
  for (const Entry& entry : ReadContainer(exact))
    ReadImage(entry.target.kind, Unpacked(entry).bytes());
}

auto Refused(const std::string& why) { return ThrowsMessage<Malformed>(HasSubstr(why)); }

Words Names(const std::string& fixture) {
  Words names;
  for (const Entry& entry : ReadContainer(Fixture(fixture))) names.push_back(Name(entry.target));
  return names;
}

TEST(Container, NamesEachEntry) {
  EXPECT_THAT(Names("families"), UnorderedElementsAre("cubin sm_100f", "cubin sm_103a",
                                                      "cubin sm_110", "PTX compute_120f"));
  EXPECT_THAT(Names("lto90"), UnorderedElementsAre("LTO-IR lto_90"));
}

TEST(Container, UnpacksEveryCompression) {
  for (const auto& [fixture, compression] : {std::pair{"plain", Compression::kNone},
                                             {"lz4", Compression::kLz4},
                                             {"zstd", Compression::kZstd},
                                             {"debug", Compression::kZstd}}) {
    const std::string bytes = Fixture(fixture);
    const Container container = ReadContainer(bytes);
    ASSERT_EQ(container.size(), 2) << fixture;
    for (const Entry& entry : container) {
      EXPECT_EQ(entry.compression, compression) << fixture;
      const Unpacked image(entry);
      const Contents contents = ReadImage(entry.target.kind, image.bytes());
      EXPECT_THAT(contents.kernels, UnorderedElementsAre("probe", "other")) << fixture;
      EXPECT_EQ(contents.architecture, 90) << fixture;
    }
  }
}

TEST(Container, ReadsWhatItWrote) {
  const Target target{Kind::kPtx, 100, Variant::kFamily};
  const std::string entry = WriteEntry(target, std::string_view("12345678"));
  const Bytes entries[] = {entry, entry};
  const std::string bytes = WriteContainer(entries);
  const Container container = ReadContainer(bytes);
  ASSERT_EQ(container.size(), 2);
  EXPECT_EQ(container[1].target, target);
  EXPECT_STREQ(Unpacked(container[1]).bytes().data(), "12345678");
}

TEST(Container, IgnoresWhatFollowsIt) {
  EXPECT_EQ(ReadContainer(Fixture("plain") + Fixture("zstd")).size(), 2);
}

TEST(Container, RefusesEveryTruncation) {
  const std::string bytes = Fixture("zstd");
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(ReadWhole(bytes.substr(0, size)), Malformed) << size;
  }
}

TEST(Container, RefusesInconsistentSizes) {
  const auto with = [](Field field, auto value) {
    return [=] { ReadWhole(Patched(Fixture("zstd"), field, value)); };
  };
  EXPECT_THAT(with(kContainerSize, UINT64_MAX), Refused("the container is cut off"));
  EXPECT_THAT(with(kHeaderSize, 0U), Refused("header has only 0 bytes"));
  EXPECT_THAT(with(kPayloadSize, UINT64_MAX - 63), Refused("an image is cut off"));
  EXPECT_THAT(with(kCompressedSize, 1U << 30), Refused("a compressed image is cut off"));
  EXPECT_THAT(with(kOptionsOffset, 4096U), Refused("options"));
  EXPECT_THAT(with(kUnpackedSize, uint64_t{1} << 20), Refused("does not unpack to"));
  EXPECT_THAT(with(kUnpackedSize, uint64_t{16}), Refused("does not unpack to"));
}

TEST(Container, RefusesMoreThanTwoGibibytesBeforeUnpacking) {
  const auto claiming = [](uint64_t size) {
    return [=] { ReadContainer(Patched(Fixture("lz4"), kUnpackedSize, size)); };
  };
  EXPECT_NO_THROW(claiming(kMaxUnpackedSize)());
  EXPECT_THAT(claiming(kMaxUnpackedSize + 1), Refused("the limit is 2 GiB"));
}

TEST(Container, RandomDamageIsRefusedOrHarmless) {
  std::mt19937 random(2026);
  int refused = 0;
  for (const char* fixture : {"plain", "lz4", "zstd", "variables", "relocatable"}) {
    const std::string original = Fixture(fixture);
    for (int round = 0; round < 600; ++round) {
      std::string bytes = original;
      const size_t span = round % 2 == 0 ? 200 : bytes.size();  // Headers get half of it.
      for (int i = 0; i < 3; ++i) bytes[random() % span] = static_cast<char>(random());
      try {
        ReadWhole(bytes);
      } catch (const Malformed&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace mycudart::image
