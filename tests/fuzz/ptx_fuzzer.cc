// Parses, links and compiles any bytes as PTX.
#include "support/compile_ptx.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  mycudart::test::CompilePtx({std::string(data, data + size)});
  return 0;
}
