// Feeds libFuzzer's input to the reader of GPU core dumps.
#include <fstream>

#include "support/made_up_dump.h"

using namespace mycudart;

// The last argument is the corpus's folder, which gets some dumps to start from.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::string folder = (*argv)[*argc - 1];
  std::ofstream(folder + "/fault") << test::MadeUpDump{.is_inlined = true}.Write();
  std::ofstream(folder + "/exited") << test::MadeUpDump{.has_exited = true}.Write();
  std::ofstream(folder + "/running") << test::MadeUpDump{.exception = 0}.Write();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  dump::ReadCoreDump({data, size});
  return 0;
} catch (const image::Malformed&) {
  return 0;  // Refusing the input is a right answer.
}
