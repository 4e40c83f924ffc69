#include "image/device_code.h"

#include <gmock/gmock.h>

#include "image/unpacked.h"
#include "image/verdict.h"
#include "support/fixtures.h"

namespace mycudart::image {
namespace {

using namespace mycudart::test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string Padded(std::string text, size_t size) {
  text.resize(size, ' ');
  return text;
}

std::string ArchiveMember(const std::string& name, const std::string& bytes) {
  return Padded(name, 48) + Padded(std::to_string(bytes.size()), 10) + "`\n" + bytes +
         (bytes.size() % 2 == 0 ? "" : "\n");
}

std::string TargetOfFile(std::string_view file) {
  return Name(ReadDeviceCode(file).fat_binaries.at(0).images.at(0).target);
}

TEST(DeviceCode, ContainersMayHaveZerosBetweenThem) {
  const std::string first = Fixture("cubin80");
  const std::string file = first + std::string(8, '\0') + Fixture("cubin80_ptx80");
  const DeviceCode code = ReadDeviceCode(file);
  ASSERT_EQ(code.fat_binaries.size(), 2);
  EXPECT_EQ(code.fat_binaries[1].offset, first.size() + 8);
  EXPECT_EQ(code.fat_binaries[1].images.size(), 2);
}

TEST(DeviceCode, ABareCubinHasTheTargetOfItsEntry) {
  const std::string fatbin = Fixture("cubin90_cubin90a");
  for (const Entry& entry : ReadContainer(fatbin)) {
    EXPECT_EQ(TargetOfFile(AsText(Unpacked(entry).bytes())), Name(entry.target));
  }
}

TEST(DeviceCode, BarePtxNamesItsOwnTarget) {
  EXPECT_EQ(TargetOfFile("// Hello\r\n.version 8.8\r\n.target sm_100f, debug\r\n"),
            "PTX compute_100f");
  EXPECT_EQ(TargetOfFile(".version 9.0 .target debug, sm_90a"), "PTX compute_90a");
  EXPECT_THROW(TargetOfFile(".version 9.0 .target"), Malformed);
}

TEST(DeviceCode, AnArchiveIsReadPastMembersThatAreNotCode) {
  const std::string archive =
      "!<arch>\n" + ArchiveMember("//", "a_name_too_long_to_fit.fatbin/\n") +
      ArchiveMember("notes/", "odd") + ArchiveMember("/0", Fixture("cubin90"));
  const DeviceCode code = ReadDeviceCode(archive);
  ASSERT_EQ(code.fat_binaries.size(), 1);
  EXPECT_EQ(code.fat_binaries[0].member, "a_name_too_long_to_fit.fatbin");
  EXPECT_EQ(archive.substr(code.fat_binaries[0].offset), Fixture("cubin90"));
}

TEST(DeviceCode, AnArchiveThatIsCutOffIsRefused) {
  const std::string archive = "!<arch>\n" + ArchiveMember("a/", Fixture("cubin90"));
  for (size_t size = 9; size < archive.size(); size += 37) {
    EXPECT_THROW(ReadDeviceCode({archive.data(), size}), Malformed) << size;
  }
}

TEST(DeviceCode, DamageInAnArchiveNamesTheMember) {
  const std::string archive = "!<arch>\n" + ArchiveMember("a/", Fixture("cubin90").substr(0, 99));
  EXPECT_THAT([&] { ReadDeviceCode(archive); }, ThrowsMessage<Malformed>(HasSubstr("in a, ")));
}

// The fates on sm_90 of these fixtures in these roles. No name stands for an empty container.
std::vector<Fate> Fates(const std::vector<std::pair<Role, std::string>>& parts) {
  std::vector<std::string> files;
  files.reserve(parts.size());
  std::vector<FatBinary> fat_binaries;
  for (const auto& [role, fixture] : parts) {
    files.push_back(fixture.empty() ? WriteContainer(Container()) : Fixture(fixture));
    fat_binaries.push_back({role, {}, 0, ReadContainer(files.back())});
  }
  std::vector<Fate> fates;
  for (const Verdict& verdict : Judge(fat_binaries, 90)) fates.push_back(verdict.fate);
  return fates;
}

using enum Fate;
using enum Role;

TEST(Verdict, FollowsTheSelectionTable) {
  for (const Selection& row : SelectionTable()) {
    if (row.force_ptx) continue;
    const std::string file = Fixture(row.fixture);
    const DeviceCode code = ReadDeviceCode(file);
    const Verdict verdict = Judge(code.fat_binaries, 90).at(0);
    EXPECT_EQ(verdict.fate, row.image.empty() ? kCannotRun : kRuns) << row;
    EXPECT_EQ(verdict.chosen != nullptr ? Name(verdict.chosen->target) : "", row.image) << row;
  }
}

TEST(Verdict, AFatBinaryWithoutKernelsNeedNotFit) {
  EXPECT_THAT(Fates({{kLinked, ""}, {kWhole, "callee_cubin80"}, {kWhole, "cubin90"}}),
              ElementsAre(kNoKernels, kNoKernels, kRuns));
}

TEST(Verdict, ObjectsDoNotMatterIfTheLinkedCubinFits) {
  EXPECT_THAT(Fates({{kLinked, "cubin90"}, {kRelocatable, "lto90"}}),
              ElementsAre(kRuns, kNotNeeded));
  EXPECT_THAT(Fates({{kLinked, "callee_cubin80"}, {kLinked, "cubin90"}, {kRelocatable, "lto90"}}),
              ElementsAre(kNoKernels, kRuns, kNotNeeded));
}

TEST(Verdict, ALinkAtRunTimeNeedsEveryObject) {
  for (const char* linked : {"", "cubin80"}) {
    EXPECT_THAT(Fates({{kLinked, linked}, {kRelocatable, "caller"}, {kRelocatable, "callee"}}),
                ElementsAre(kLinkedAtRunTime, kRuns, kRuns));
    EXPECT_THAT(
        Fates({{kLinked, linked}, {kRelocatable, "caller"}, {kRelocatable, "callee_cubin80"}}),
        ElementsAre(kCannotRun, kRuns, kCannotRun));
  }
}

}  // namespace
}  // namespace mycudart::image
