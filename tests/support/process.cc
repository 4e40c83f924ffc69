#include "support/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/settings.h"

// Debian's GoogleTest reads this variable, which the Arm toolchain's glibc lacks. Zero is always
// safe.
#if !__GLIBC_PREREQ(2, 32)
char __libc_single_threaded = 0;  // NOLINT(bugprone-reserved-identifier)
#endif

namespace mycudart::test {

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\n" << outcome.out << outcome.err;
}

Outcome Execute(const Words& command, const Words& environment) {
  Words words = Words{"env"} + environment + command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const TemporaryFolder folder;
  const std::string out = folder / "out";
  const std::string err = folder / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, "env", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child) return {};
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), ReadFile(out),
          ReadFile(err)};
}

std::string ReadFile(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file.is_open()) << path;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "mycudart test XXXXXX";
  EXPECT_NE(mkdtemp(name.data()), nullptr);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

bool InOwnProcess() { return std::getenv("MYCUDART_TEST_IN_OWN_PROCESS") != nullptr; }

namespace {

std::string NameOfThisTest() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return std::string(test.test_suite_name()) + "." + test.name();
}

}  // namespace

Outcome ExecuteThisTest(const Words& environment) {
  return Execute(
      {std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=" + NameOfThisTest()},
      Words{"-u", "GTEST_TOTAL_SHARDS", "-u", "GTEST_SHARD_INDEX",
            "MYCUDART_TEST_IN_OWN_PROCESS=1"} +
          environment);
}

void RerunInOwnProcess(const Words& environment) {
  const Outcome outcome = ExecuteThisTest(environment);
  ASSERT_EQ(outcome.status, 0) << outcome;
  if (const size_t skip = outcome.out.find(": Skipped\n");
      IsCpuDeviceChosen() && skip != std::string::npos)
    GTEST_SKIP() << outcome.out.substr(skip + 10, outcome.out.find("\n[", skip) - skip - 10);
  EXPECT_NE(outcome.out.find("[       OK ] " + NameOfThisTest()), std::string::npos)
      << "It did not run.";
}

}  // namespace mycudart::test
