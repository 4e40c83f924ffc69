#include "image/kernel_info.h"

#include <elf.h>
#include <gmock/gmock.h>

#include "image/container.h"
#include "image/unpacked.h"
#include "support/fixtures.h"

namespace mycudart::image {
namespace {

using namespace mycudart::test;
using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

// Checks the kernel of that name in three cubins and in PTX.
void ForEachImage(std::string_view name,
                  const std::function<void(const Target&, const KernelInfo&)>& check) {
  const std::string bytes = Fixture("parameters");
  const Container container = ReadContainer(bytes);
  ASSERT_EQ(container.size(), 4);
  for (const Entry& entry : container) {
    SCOPED_TRACE(Name(entry.target));
    const Unpacked image(entry);
    const std::vector<KernelInfo> kernels = ReadKernels(entry.target.kind, image.bytes());
    EXPECT_EQ(kernels.size(), 4);
    const auto kernel = std::ranges::find(kernels, name, &KernelInfo::name);
    ASSERT_NE(kernel, kernels.end());
    check(entry.target, *kernel);
  }
}

std::vector<KernelInfo> FromPtx(std::string_view ptx) { return ReadKernels(Kind::kPtx, ptx); }

TEST(KernelInfo, ParametersComeInOrderWithTheirPadding) {
  ForEachImage("mixed", [](const Target&, const KernelInfo& kernel) {
    EXPECT_THAT(kernel.parameters, ElementsAre(FieldsAre(0, 1), FieldsAre(8, 8), FieldsAre(16, 2),
                                               FieldsAre(24, 320), FieldsAre(344, 8)));
  });
  ForEachImage("none", [](const Target&, const KernelInfo& kernel) {
    EXPECT_THAT(kernel.parameters, IsEmpty());
  });
}

TEST(KernelInfo, ParametersMayExceedFourKilobytes) {
  ForEachImage("large", [](const Target&, const KernelInfo& kernel) {
    EXPECT_THAT(kernel.parameters,
                ElementsAre(FieldsAre(0, 1), FieldsAre(8, 20000), FieldsAre(20008, 8)));
  });
}

TEST(KernelInfo, OnlyCubinsKnowTheirResources) {
  ForEachImage("memory", [](const Target& target, const KernelInfo& kernel) {
    ASSERT_EQ(kernel.resources.has_value(), target.kind == Kind::kCubin);
    if (!kernel.resources) return;
    EXPECT_GT(kernel.resources->registers, 4);
    EXPECT_EQ(kernel.resources->stack, 256);
    // From sm_90 on, the section includes the kilobyte that the system reserves.
    EXPECT_EQ(kernel.resources->shared, target.architecture < 90 ? 1024 : 2048);
  });
}

TEST(KernelInfo, APointersAlignmentIsThatOfItsTarget) {
  EXPECT_THAT(
      FromPtx(".entry k(.param .u8 a, .param .u64 .ptr .global .align 256 b,\r\n"
              ".param .u64.ptr.align 64 c, .param .align 16 .b8 d[0x10]) {}"),
      ElementsAre(FieldsAre(
          "k", ElementsAre(FieldsAre(0, 1), FieldsAre(8, 8), FieldsAre(16, 8), FieldsAre(32, 16)),
          _, _)));
}

TEST(KernelInfo, PtxKernelsAreToldFromDeclarations) {
  EXPECT_THAT(FromPtx(".extern .entry elsewhere(.param .u32 a); .entry k(); // .entry no {}\n"
                      ".entry k .maxntid 32, 1, 1 .pragma \"nounroll\"; { { ret; } }"),
              ElementsAre(FieldsAre("k", IsEmpty(), _, _)));
}

TEST(KernelInfo, PtxThatIsCutOffOrAbsurdIsRefused) {
  EXPECT_THROW(FromPtx(".entry k(.param .u32 a"), Malformed);
  EXPECT_THROW(FromPtx(".entry k() { { ret; }"), Malformed);
  EXPECT_THROW(FromPtx(".entry k(.param .b8 a[4294967296]) {}"), Malformed);
}

TEST(KernelInfo, SymbolsThatAllShareOneLongNameAreRefused) {
  const std::string fatbin = Fixture("cubin90");
  std::string cubin(AsText(ReadContainer(fatbin).front().payload));
  const auto append_section = [&](size_t index, const std::string& bytes) {
    const size_t header = Read<Elf64_Ehdr>(cubin, 0, "").e_shoff + index * sizeof(Elf64_Shdr);
    cubin = Patched(cubin, header + offsetof(Elf64_Shdr, sh_offset), cubin.size());
    cubin = Patched(cubin, header + offsetof(Elf64_Shdr, sh_size), bytes.size()) + bytes;
  };
  append_section(3, std::string(1000 * sizeof(Elf64_Sym), '\0'));  // .symtab
  append_section(2, std::string(10000, 'x') + '\0');               // .strtab
  EXPECT_THAT([&] { ReadKernels(Kind::kCubin, cubin); },
              testing::ThrowsMessage<Malformed>(testing::HasSubstr("names overlap")));
}

TEST(KernelInfo, MisnumberedParametersAreRefused) {
  const std::string fatbin = Fixture("cubin90");
  const std::string cubin(AsText(ReadContainer(fatbin).front().payload));
  const size_t record = cubin.find(std::string_view("\x04\x17\x0c\x00", 4));
  EXPECT_THROW(ReadKernels(Kind::kCubin, Patched<uint16_t>(cubin, record + 8, 7)), Malformed);
}

}  // namespace
}  // namespace mycudart::image
