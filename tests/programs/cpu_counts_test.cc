// mycudart profile --cpu
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "programs/cpu.h"

namespace mycudart::test {
namespace {

using nlohmann::json;

constexpr const char* kPatterns = MYCUDART_BUILD_DIR "/tests/patterns";

class CpuCounts : public CpuDevice {
 protected:
  std::map<std::string, json> Count(int stride, int offset = 0) const {
    const Outcome outcome =
        Command({"profile", "--cpu", "--json", kPatterns, Concat(stride), Concat(offset)});
    EXPECT_EQ(outcome.status, 0) << outcome;
    std::map<std::string, json> kernels;
    const json all = json::parse(outcome.out);
    for (const json& kernel : all["kernels"]) kernels[kernel["kernel"]] = kernel;
    return kernels;
  }

  static int ForEach(const json& requests, const char* what) {
    return requests[what].get<int>() / requests["requests"].get<int>();
  }

  static Words KindsFound(const json& kernel) {
    Words kinds;
    for (const json& finding : kernel["findings"]) kinds.push_back(finding["kind"]);
    return kinds;
  }
};

TEST_F(CpuCounts, SectorsAndConflictsFollowTheStride) {
  const struct {
    int stride, sectors, wide_sectors, conflicts, wide_conflicts;
  } cases[] = {{0, 1, 1, 0, 0},    {1, 4, 16, 0, 0},     {2, 8, 32, 1, 2},  {3, 12, 32, 0, 0},
               {8, 32, 32, 7, 14}, {32, 32, 32, 31, 30}, {33, 32, 32, 0, 0}};
  for (const auto& [stride, sectors, wide_sectors, conflicts, wide_conflicts] : cases) {
    SCOPED_TRACE(stride);
    auto kernels = Count(stride);
    EXPECT_EQ(ForEach(kernels["Strided<float>"]["global_loads"], "sectors"), sectors);
    EXPECT_EQ(ForEach(kernels["Strided<float>"]["global_stores"], "sectors"), 4);
    EXPECT_EQ(ForEach(kernels["Strided<float4>"]["global_loads"], "sectors"), wide_sectors);
    EXPECT_EQ(ForEach(kernels["SharedStrided<float>"]["shared_loads"], "conflicts"), conflicts);
    EXPECT_EQ(ForEach(kernels["SharedStrided<double>"]["shared_stores"], "conflicts"),
              wide_conflicts);
    EXPECT_EQ(KindsFound(kernels["Strided<float>"]), stride > 1 ? Words{"uncoalesced"} : Words{});
  }
}

TEST_F(CpuCounts, AnUnalignedRowHasOneMoreSectorAndNoFinding) {
  const json kernel = Count(1, 1)["Strided<float>"];
  EXPECT_EQ(kernel["launches"], 2);
  EXPECT_EQ(kernel["global_loads"],
            (json{{"requests", 4}, {"sectors", 20}, {"least_sectors", 16}}));
  EXPECT_EQ(KindsFound(kernel), Words{});
}

TEST_F(CpuCounts, EachTextbookReductionHasItsOwnFlaw) {
  auto kernels = Count(1);
  EXPECT_EQ(KindsFound(kernels["Reduce<1>"]), Words{"divergence"});
  EXPECT_EQ(KindsFound(kernels["Reduce<2>"]), (Words{"bank conflicts", "bank conflicts"}));
  EXPECT_EQ(KindsFound(kernels["Reduce<3>"]), Words{});
  // The eight steps have 4, 2 and then 1 warp, with 2, 4, 8, 8, 8, 4, 2 and 1 lanes in one bank.
  EXPECT_EQ(kernels["Reduce<2>"]["shared_stores"]["conflicts"], 4 * 1 + 2 * 3 + 7 + 7 + 7 + 3 + 1);
}

TEST_F(CpuCounts, TheTextNamesLinesAndCanBeLimitedToSomeKernels) {
  const Outcome outcome =
      Command({"profile", "--cpu", "-k", "STRIDED<float>", "-x", "shared", kPatterns, "32", "0"});
  EXPECT_THAT(outcome.out, testing::StartsWith("Strided<float>, 2 launches\n"));
  EXPECT_THAT(outcome.out, HasSubstr("patterns.cu:8: each warp's load touches 32 sectors"));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("Reduce")));
  EXPECT_EQ(Command({"profile", "--cpu", "true"}).err, "mycudart: no kernel has run\n");
}

}  // namespace
}  // namespace mycudart::test
