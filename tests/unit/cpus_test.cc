// CPU quotas, in made-up control groups.
#include "base/cpus.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "support/process.h"

namespace mycudart::test {
namespace {

std::optional<int> QuotaWith(const std::string& groups, std::map<std::string, std::string> files) {
  const TemporaryFolder root;
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto path = std::filesystem::path(root / ("sys/fs/cgroup/" + name)).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }
  return CpuQuota(root / "");
}

TEST(CpuQuota, IsTheTightestOfTheGroupAndItsAncestors) {
  EXPECT_EQ(QuotaWith("0::/a/b/c", {{"a/cpu.max", "650000 100000"},
                                    {"a/b/cpu.max", "250000 100000"},
                                    {"a/b/c/cpu.max", "max 100000"}}),
            2);
  EXPECT_EQ(QuotaWith("0::/", {{"cpu.max", "400000 100000"}}), 4);
}

TEST(CpuQuota, IsFoundInAContainerWithVersion1) {
  EXPECT_EQ(QuotaWith("5:cpuset:/x\n4:cpu,cpuacct:/docker/12ab\n0::/",
                      {{"cpu,cpuacct/cpu.cfs_quota_us", "150000"},
                       {"cpu,cpuacct/cpu.cfs_period_us", "50000"}}),
            3);
}

TEST(CpuQuota, IsNothingWithoutALimit) {
  EXPECT_EQ(QuotaWith("0::/a", {{"a/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(
      QuotaWith("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
      std::nullopt);
  EXPECT_EQ(QuotaWith("nonsense", {}), std::nullopt);
}

}  // namespace
}  // namespace mycudart::test
