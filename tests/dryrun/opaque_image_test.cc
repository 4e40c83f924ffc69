// Containers with images of kinds that the runtime does not know.
#include "dryrun/dryrun_test.h"
#include "support/newer_images.h"

namespace mycudart::test {
namespace {

Words LoadsAndLinksOf(const Registered& binary, const std::string& part = "LoadData") {
  return CallsOf(part, [&] { EXPECT_OK(binary.Launch()); });
}

// As a library, since it may have variables.
TEST(OpaqueImage, TheDriverFindsACubinThatBeatsThePtxWeCanSee) {
  IN_OWN_PROCESS();
  const Registered binary(Joined(Fixture("ptx80"), Concatenated({"cubin80", "cubin90"})));
  EXPECT_THAT(LoadsAndLinksOf(binary), ElementsAre("cuLibraryLoadData [cubin sm_90]"));
}

TEST(OpaqueImage, OneLoadServesUnlikeGpus) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,86,120");
  const Registered binary(Joined(Concatenated({"cubin80", "cubin90"}), Fixture("ptx100")));
  EXPECT_THAT(LoadsAndLinksOf(binary),
              ElementsAre("cuLibraryLoadData [cubin sm_90] [cubin sm_80] [PTX compute_100]"));
}

TEST(OpaqueImage, ADriverThatRefusesTheWholeGetsAnImageThatWeKnow) {
  IN_OWN_PROCESS();
  for (const uint16_t kind : {kTileIrKind, kKindOfTheFuture}) {
    const Registered binary(Joined(EntryOfKind(kind), Fixture("cubin90")));
    FailOnce("cuLibraryLoadData", CUDA_ERROR_INVALID_IMAGE);
    EXPECT_THAT(LoadsAndLinksOf(binary),
                ElementsAre(HasSubstr("cuLibraryLoadData"), "cuModuleLoadData cubin sm_90"));
  }
}

TEST(OpaqueImage, ARefusalIsExplained) {
  IN_OWN_PROCESS();
  const Registered binary(EntryOfKind(kTileIrKind));
  const auto launch = [&] { EXPECT_EQ(binary.Launch(), cudaErrorNoKernelImageForDevice); };
  EXPECT_THAT(StderrOf([&] { EXPECT_EQ(CallsOf("LoadData", launch).size(), 1); }),
              AllOf(HasSubstr("Tile IR compute_80"), HasSubstr("The driver was given all")));
}

TEST(OpaqueImage, TheLinkerChoosesFromAnObjects) {
  IN_OWN_PROCESS();
  Registered::Options options;
  options.objects = {Concatenated({"cubin80", "cubin90"})};
  EXPECT_THAT(LoadsAndLinksOf(Registered(Concatenated({"cubin80"}), options), "LinkAddData"),
              ElementsAre("cuLinkAddData cubin sm_90"));
}

TEST(OpaqueImage, ADamagedImageBesideItNeverReachesTheDriver) {
  IN_OWN_PROCESS("MYCUDART_LOG=off");
  const Registered binary(
      Joined(Patched<uint64_t>(Fixture("zstd"), kUnpackedSize, 9), EntryOfKind(kTileIrKind)));
  const auto launch = [&] { EXPECT_EQ(binary.Launch(), cudaErrorInvalidKernelImage); };
  EXPECT_THAT(CallsOf("LoadData", launch), IsEmpty());
}

}  // namespace
}  // namespace mycudart::test
