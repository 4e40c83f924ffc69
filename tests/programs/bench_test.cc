// mycudart bench. No test asserts a time.
#include <nlohmann/json.hpp>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

TEST(Bench, NamesWhatIsWrong) {
  const Outcome unknown = Execute({kCommand, "bench", "--only", "cals"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("no row has \"cals\""));
  const Outcome no_gpu = Execute({kCommand, "bench"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(no_gpu.status, 1);
  EXPECT_THAT(no_gpu.err, HasSubstr("the benchmark needs a GPU"));
}

TEST(Bench, OnAGpuEachWayOfMeasuringGivesARatio) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome =
      Execute({kCommand, "bench", "--json", "--rounds", "1", "--only", "cudagetdevice", "--only",
               "64 KiB to", "--only", "Empty", "--only", "memory, 1,000"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto rows = nlohmann::json::parse(outcome.out)["rows"];
  ASSERT_EQ(rows.size(), 4);
  for (const auto& row : rows)
    EXPECT_DOUBLE_EQ(row["ratio"], row["ours"].get<double>() / row["nvidia"].get<double>());
}

TEST(Bench, OnAGpuOurRuntimeIsNotMistakenForNvidias) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome = Execute({kCommand, "run", kCommand, "bench", "--only", "cudaGetDevice"});
  EXPECT_THAT(outcome.err, HasSubstr("NVIDIA's runtime was not found"));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("cudaGetDevice +[0-9.]+ ns +- +[0-9.]+ ns\n"));
}

}  // namespace
}  // namespace mycudart::test
