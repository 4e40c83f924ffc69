#include "image/contents.h"

#include <cuda.h>
#include <elf.h>
#include <gmock/gmock.h>

#include "image/container.h"
#include "image/unpacked.h"
#include "support/fixtures.h"

namespace mycudart::image {
namespace {

using namespace mycudart::test;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::UnorderedElementsAre;

void ForEachImage(const std::string& fixture, const std::function<void(const Contents&)>& check) {
  const std::string bytes = Fixture(fixture);
  const Container container = ReadContainer(bytes);
  ASSERT_FALSE(container.empty());
  for (const Entry& entry : container) {
    SCOPED_TRACE(fixture + ", " + Name(entry.target));
    check(ReadImage(entry.target.kind, Unpacked(entry).bytes()));
  }
}

std::string PlainCubin() {
  const std::string bytes = Fixture("cubin90");
  return std::string(AsText(ReadContainer(bytes).front().payload));
}

TEST(Contents, ListsVariablesInCubinsAndPtx) {
  for (const char* fixture : {"variables", "relocatable"}) {
    ForEachImage(fixture, [](const Contents& contents) {
      EXPECT_THAT(contents.variables, UnorderedElementsAre(FieldsAre("counter", 4, false),
                                                           FieldsAre("steps", 24, false),
                                                           FieldsAre("shared_with_host", 4, true)));
      EXPECT_TRUE(HasState(contents));
    });
  }
}

TEST(Contents, NameTheToolkitThatMadeThem) {
  for (const char* fixture : {"cubin90", "ptx80"})
    ForEachImage(fixture, [](const Contents& image) { EXPECT_EQ(image.toolkit, CUDA_VERSION); });
}

TEST(Contents, AStaticLocalIsState) {
  ForEachImage("static_local", [](const Contents& contents) { EXPECT_TRUE(HasState(contents)); });
}

TEST(Contents, TheCompilersConstantsAreNotState) {
  ForEachImage("constants", [](const Contents& contents) {
    EXPECT_GE(contents.variables.size(), 3);
    EXPECT_FALSE(HasState(contents));
  });
}

TEST(Contents, PtxDeclarationsAreToldFromMentions) {
  const Contents contents = ReadPtx(
      ".target sm_100f\r\n"
      "// .global .u32 in_a_comment;\n /* .entry no */ .file 1 \" .const .u32 x;\"\n"
      ".extern .global .u32 elsewhere;\n"
      ".visible .entry k(.param .u64 .ptr .global .align 4 p) {"
      "  ld.global.u32 %r1, [p];.global .v2 .f64 inside[3][2]; }");
  EXPECT_EQ(contents.architecture, 100);
  EXPECT_THAT(contents.kernels, ElementsAre("k"));
  EXPECT_THAT(contents.variables, ElementsAre(FieldsAre("inside", 96, false)));
}

TEST(Contents, PtxWithoutItsEndIsRefused) {
  EXPECT_THROW(ReadPtx(std::string_view(".target sm_90")), Malformed);
}

TEST(Contents, ACubinThatIsCutOffIsRefused) {
  const std::string cubin = PlainCubin();
  for (size_t size = 0; size + 8 < cubin.size(); size += 7) {
    const std::vector<char> cut(cubin.data(), cubin.data() + size);
    EXPECT_THROW(ReadCubin(cut), Malformed) << size;
  }
}

TEST(Contents, ACubinsSectionsAndSegmentsMustLieInsideIt) {
  const std::string cubin = PlainCubin();
  const auto header = Read<Elf64_Ehdr>(cubin, 0, "header");
  const size_t section = header.e_shoff + 4 * sizeof(Elf64_Shdr);
  constexpr uint64_t kFar = uint64_t{1} << 40;
  EXPECT_THROW(ReadCubin(Patched(cubin, section + offsetof(Elf64_Shdr, sh_offset), kFar)),
               Malformed);
  EXPECT_THROW(ReadCubin(Patched(cubin, section + offsetof(Elf64_Shdr, sh_link), 999U)), Malformed);
  EXPECT_THROW(ReadCubin(Patched(cubin, header.e_phoff + offsetof(Elf64_Phdr, p_filesz), kFar)),
               Malformed);
}

}  // namespace
}  // namespace mycudart::image
