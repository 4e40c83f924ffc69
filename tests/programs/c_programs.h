// For tests of dynamic linking, which make their own small programs and libraries.
#pragma once
#include <fstream>

#include "programs/toolchain.h"

namespace mycudart::test {

class WithCPrograms : public testing::Test {
 protected:
  // Compiles C into the file of that name.
  std::string Make(const std::string& name, const std::string& source, const Words& flags = {}) {
    const std::string path = folder_ / name;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    std::ofstream(folder_ / "source.c") << source;
    const Words shared =
        name.find(".so") != std::string::npos ? Words{"-shared", "-fPIC"} : Words{};
    EXPECT_TRUE(Succeeds(Words{"cc", "-w", folder_ / "source.c", "-o", path} + shared + flags));
    return path;
  }

  static Outcome Run(const Words& command, const Words& environment = {}) {
    return Execute(Words{kCommand, "run"} + command, environment);
  }

  TemporaryFolder folder_;
};

}  // namespace mycudart::test
