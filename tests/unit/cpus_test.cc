// CPU quotas, in made-up control groups.
#include "base/cpus.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "support/process.h"

namespace mycudart::test {
namespace {

void WriteFiles(const TemporaryFolder& root, const std::string& groups,
                std::map<std::string, std::string> files) {
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto path = std::filesystem::path(root / ("sys/fs/cgroup/" + name)).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }
}

std::optional<int> QuotaWith(const std::string& groups, std::map<std::string, std::string> files) {
  const TemporaryFolder root;
  WriteFiles(root, groups, std::move(files));
  const std::optional<CpuQuota> quota = FindCpuQuota(root / "");
  return quota ? std::optional(quota->cpus) : std::nullopt;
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

TEST(CpuTimes, AreOnlyOfTheAllowedCpusAndTheGroupWithTheQuota) {
  const TemporaryFolder root;
  WriteFiles(root, "0::/a/b",
             {{"a/cpu.max", "200000 100000"},
              {"a/cpu.stat", "usage_usec 2500000\nuser_usec 1"},
              {"../../../proc/stat",
               "cpu  9999 0 0 0 0 0 0 0\ncpu0 9000 0 0 0 0 0 0 0\ncpu1 100 0 50 700 9 0 0 50 7 7\n"
               "cpu70 300 0 0 800 0 0 0 0\nintr 5"}});
  Affinity affinity{};
  for (const int cpu : {1, 70}) CPU_SET(cpu, affinity.data());
  const CpuTimes times = ReadCpuTimes(affinity, FindCpuQuota(root / ""), root / "");
  EXPECT_DOUBLE_EQ(times.on_allowed, 5);
  EXPECT_DOUBLE_EQ(times.of_group, 2.5);
}

TEST(IdleCpus, AreThoseThatNeitherOthersNorTheQuotaTake) {
  const auto idle = [](CpuTimes after, const std::optional<CpuQuota>& quota = std::nullopt) {
    return CountIdleCpus({}, after, 8, quota);
  };
  EXPECT_EQ(idle({.now = 2, .on_allowed = 2}), 8);
  EXPECT_EQ(idle({.now = 2, .on_allowed = 0}), 8);  // As under gVisor, which does not count.
  EXPECT_EQ(idle({.now = 2, .on_allowed = 16}), 1);
  EXPECT_EQ(idle({.now = 2, .on_allowed = 16, .of_helpers = 12}), 7);
  EXPECT_EQ(idle({.now = 2, .on_allowed = 6, .of_group = 2}, CpuQuota{4, ""}), 4);
  EXPECT_EQ(idle({.now = 2, .on_allowed = 6, .of_group = 6}, CpuQuota{4, ""}), 2);
}

}  // namespace
}  // namespace mycudart::test
