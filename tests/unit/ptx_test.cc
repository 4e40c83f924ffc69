// Reading, linking and compiling PTX, above all when it is wrong.
#include <gmock/gmock.h>

#include <random>

#include "ptx/parser.h"
#include "support/compile_ptx.h"

namespace mycudart::test {
namespace {

using testing::HasSubstr;

constexpr const char* kPtxHeader = ".version 9.0\n.target sm_90\n.address_size 64\n";

// The statements begin on line 6.
std::string KernelWith(const std::string& statements) {
  return Concat(kPtxHeader, ".entry k() {\n.reg .b32 r<4>; .reg .b64 w<2>; .reg .pred p;\n",
                statements, "\n}\n");
}

std::string Repeated(std::string_view piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(Ptx, AMistakeGetsItsLineAndAReason) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"add.u32 r0, r1;", "add.u32 needs 3 operands"},
      {"add.u64 w0, w1, r0;", "add.u64 has a register of the wrong size"},
      {"add.u32 1, r1, r2;", "add.u32 needs a register for its result"},
      {"ad.u32 r0, r1, r2;", "ad.u32 is no instruction"},
      {"ld.global.u32 r0, w0;", "ld.global.u32 needs an address"},
      {"bra nowhere;", "bra goes to no label of this function"},
      {"a: a: ret;", "the label a stands twice"},
      {"mov.u32 r0 r1;", "expected \";\", but found \"r1\""},
      {"mov.u64 w0, 99999999999999999999;", "expected a number of 64 bits"},
      {".reg .u33 x;", ".u33 is no type"},
      {".local .align 3 .b8 x;", "an alignment must be a power of two"},
      {"/* ret;", "a comment has no end"}};
  for (const auto& [statement, reason] : mistakes)
    EXPECT_THAT(CompilePtx({KernelWith(statement)}),
                HasSubstr(Concat("line 6 of the PTX: ", reason)));
}

TEST(Ptx, WhatTheDeviceLacksIsNamedAndNeverIgnored) {
  const std::pair<const char*, const char*> needs[] = {
      {"wgmma.fence.sync.aligned;", "the instruction wgmma.fence.sync.aligned"},
      {"barrier.cluster.arrive;", "clusters of blocks"},
      {"cp.async.bulk.commit_group;", "the tensor memory accelerator"},
      {"call cudaLaunchDeviceV2;", "dynamic parallelism"},
      {"add.new.u32 r0, r1, r2;", "the instruction add.new.u32"},
      {"mov.u32 r0, %pm0;", "the register %pm0"},
      {"call absent;", "the function absent, which no PTX here defines"}};
  for (const auto& [statement, need] : needs)
    EXPECT_THAT(CompilePtx({KernelWith(statement)}), HasSubstr(Concat("it needs ", need)));
}

TEST(Ptx, WindowsLineEndsChangeNothing) {
  std::string text;
  for (const char c : KernelWith("// A comment.\nmov.u32 r0, 1;\nadd.u32 r0;"))
    text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(CompilePtx({text}), "line 8 of the PTX: add.u32 needs 3 operands");
}

TEST(Ptx, WhatIsPastALimitIsRefused) {
  const auto nested = [](int depth) {
    return KernelWith(Repeated("{", depth) + Repeated("}", depth));
  };
  EXPECT_EQ(CompilePtx({nested(190)}), "");
  for (const std::string& text :
       {nested(10'000), KernelWith("mov.u32 r0, " + Repeated("(", 10'000)),
        KernelWith("mov.u32 r0, " + Repeated("~", 10'000)),
        KernelWith("ld.u32 r0, " + Repeated("[", 10'000))}) {
    EXPECT_THAT(CompilePtx({text}), HasSubstr("nested more than 200 deep"));
  }
  EXPECT_THAT(CompilePtx({Concat(kPtxHeader, ".global .b64 x[1 << 30][1 << 30];")}),
              HasSubstr("1 TiB at most"));
  EXPECT_THAT(CompilePtx({Concat(kPtxHeader, ".entry k(.param .b8 x[40000]) { ret; }")}),
              HasSubstr("32764 bytes at most"));
}

TEST(Ptx, OnlyTheRegistersThatAreUsedCostAnything) {
  const std::string text = KernelWith(".reg .b64 many<2000000000>; mov.u64 many1999999999, 1;");
  EXPECT_EQ(ptx::ParseBody(ptx::ParseModule(text).functions[0]).registers.size(), 1);
}

TEST(Ptx, AStrongDefinitionBeatsAWeakOneAndTwoAreRefused) {
  const auto defining = [](const char* linkage, int size) {
    return Concat(kPtxHeader, linkage, " .global .b8 x[", size, "];");
  };
  const ptx::Linked linked({defining(".weak", 1), defining(".visible", 2), defining("", 3)});
  EXPECT_EQ(linked.Find("x", linked.modules()[0])->variable->size, 2);
  EXPECT_EQ(linked.Find("x", linked.modules()[2])->variable->size, 3);
  EXPECT_THAT(CompilePtx({defining(".visible", 1), defining(".visible", 2)}),
              HasSubstr("x is defined twice"));
}

TEST(Ptx, SeededDamageIsCompiledOrRefusedWithAReason) {
  const std::string intact = KernelWith(R"(.shared .align 4 .b8 s[64]; .local .b32 l[2];
      mov.u32 r0, %tid.x; mov.u64 w0, s; again: ld.shared.v2.u32 {r1, r2}, [w0+8];
      shfl.sync.down.b32 r3|p, r1, 1, 31, -1; @!p atom.shared.add.u32 r2, [s], r3;
      mul.f32 r1, r1, 0f3F800000; sub.f32 r2, r1, r0; setp.lt.s32 p, r2, (1 << 3); @p bra again;
      list: .branchtargets again, out; brx.idx r0, list; out: bar.sync 0; st.local.u32 [l], r2;)");
  ASSERT_EQ(CompilePtx({intact}), "");
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = intact;
    const std::string piece = intact.substr(random() % intact.size(), random() % 8);
    text.replace(random() % text.size(), random() % 8, piece);
    EXPECT_THAT(CompilePtx({text}),
                testing::MatchesRegex("()|line [0-9]+ of the PTX: .+|it needs .+"))
        << text;
  }
}

}  // namespace
}  // namespace mycudart::test
