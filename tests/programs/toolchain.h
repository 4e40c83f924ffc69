// Builds programs with nvcc, as the README tells users to, and runs them.
#pragma once
#include <sstream>

#include "support/cuda.h"
#include "support/process.h"

namespace mycudart::test {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kLibraries = MYCUDART_BUILD_DIR "/lib";
constexpr const char* kDryRun = MYCUDART_BUILD_DIR "/lib/mycudart/dry-run";
constexpr const char* kCommand = MYCUDART_BUILD_DIR "/bin/mycudart";

inline std::string Source(const std::string& path) { return MYCUDART_SOURCE_DIR "/" + path; }

inline std::string TestSource(const std::string& name) {
  return Source("tests/programs/sources/" + name);
}

inline testing::AssertionResult Succeeds(const Words& command) {
  const Outcome outcome = Execute(command);
  return outcome.status == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << outcome;
}

inline testing::AssertionResult Nvcc(const Words& arguments) {
  return Succeeds(Words{MYCUDART_NVCC} + arguments);
}

inline testing::AssertionResult Install(const std::string& prefix) {
  return Succeeds({"cmake", "--install", MYCUDART_BUILD_DIR, "--prefix", prefix});
}

inline Words LinkShared() { return {"-cudart", "none", "-L", kLibraries, "-lmycudart"}; }
inline Words LinkStatic() { return {"-cudart", "none", "-L", kLibraries, "-lmycudart_static"}; }

// A search path with these folders first, and NVIDIA's runtime last.
inline std::string LibraryPath(const Words& folders) {
  std::string setting = "LD_LIBRARY_PATH=";
  for (const std::string& folder : folders) setting += folder + ":";
  if (const char* inherited = std::getenv("LD_LIBRARY_PATH"))
    setting += std::string(inherited) + ":";
  return setting + std::filesystem::path(MYCUDART_NVIDIA_RUNTIME).parent_path().string();
}

// CUPTI is optional. The doctor mentions it either as a path, or in a complaint.
inline bool HasCupti() {
  return Execute({kCommand, "doctor"}).out.find("/libcupti.so") != std::string::npos;
}

// The lines of a trace, without their times.
inline Words Lines(const std::string& text, const std::string& with = "") {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    const size_t time = line.find("ms  ");
    if (time < 12 && line.find(with) != std::string::npos) lines.push_back(line.substr(time + 4));
  }
  return lines;
}

// Only those of launches.
inline Words Launches(const std::string& text) {
  Words lines = Lines(text);
  std::erase_if(lines, [](const std::string& line) {
    return line.find("<<<") == std::string::npos && line.find("graph launch") == std::string::npos;
  });
  return lines;
}

// For a program that makes bad launches on purpose.
inline std::string WithoutRefusals(const std::string& text) {
  std::string rest;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with("mycudart: cannot launch ")) rest += line + "\n";
  }
  return rest;
}

inline Words OnGpu() { return {LibraryPath({kLibraries})}; }

inline Words OnDryRun(const Words& folders = {kLibraries}) {
  return {LibraryPath(folders + Words{kDryRun}), "MYCUDART_DRYRUN_LOG=1"};
}

}  // namespace mycudart::test
