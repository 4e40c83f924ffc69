// What the tests of `mycudart debug` share.
#pragma once
#include <nlohmann/json.hpp>

#include "programs/toolchain.h"

namespace mycudart::test {

constexpr const char* kFaultsOurs = MYCUDART_BUILD_DIR "/tests/faults_ours";
constexpr const char* kFaultsDefault = MYCUDART_BUILD_DIR "/tests/faults_default";

// "faults.cu:21", for the line of that source that ends in the mark.
inline std::string Marked(const std::string& mark, const std::string& source = "faults.cu") {
  const std::string text = ReadFile(TestSource(source));
  const size_t at = text.find(": " + mark + "\n");
  EXPECT_NE(at, std::string::npos) << mark;
  return source + ":" + std::to_string(std::ranges::count(text.substr(0, at), '\n') + 1);
}

// Runs a command in a folder of its own, which is also the one for temporary files.
class InFolder {
 public:
  Outcome RunThere(const Words& command, const Words& environment = {}) const {
    return Execute(Words{"env", "-C", folder / ""} + command,
                   environment + Words{"TMPDIR=" + folder / ""});
  }

  Words Files() const {
    Words names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / ""))
      names.push_back(entry.path().filename());
    return names;
  }

  const TemporaryFolder folder;
};

}  // namespace mycudart::test
