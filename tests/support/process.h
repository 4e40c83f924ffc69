// Running programs from tests, the test program itself among them.
#pragma once
#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

namespace mycudart::test {

using Words = std::vector<std::string>;

Words operator+(Words a, const Words& b);

struct Outcome {
  int status = -1;  // 128 + N after signal N.
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// Runs `command` without a shell, with the NAME=value settings in `environment` added.
Outcome Execute(const Words& command, const Words& environment = {});

std::string ReadFile(const std::filesystem::path& path);

// A folder that is removed with this object. Its name has a space in it, as users' do.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

bool InOwnProcess();

// Runs the current test again in a new process.
Outcome ExecuteThisTest(const Words& environment);

// Runs the current test again in a new process, and fails it if it fails there.
void RerunInOwnProcess(const Words& environment);

}  // namespace mycudart::test

// Begins a test that needs a process in which CUDA has not started, or that spoils its process.
// The arguments are NAME=value settings.
#define IN_OWN_PROCESS(...) \
  if (!::mycudart::test::InOwnProcess()) return ::mycudart::test::RerunInOwnProcess({__VA_ARGS__})
