// Feeds libFuzzer's input to every reader of images. See scripts/fuzz.
#include "image/contents.h"
#include "image/select.h"

using namespace mycudart::image;

namespace {

// Refusing the input is a right answer.
bool Accepts(const auto& read) try {
  read();
  return true;
} catch (const Malformed&) {
  return false;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const Bytes bytes(data, size);
  Accepts([&] { ReadCubin(bytes); });
  Accepts([&] { ReadPtx(bytes); });
  Accepts([&] {
    const Container container = ReadContainer(bytes);
    Select(container, 90);
    for (const Entry& entry : container) {
      // Larger buffers would only spend the fuzzer's time and memory.
      if (entry.unpacked_size < 1 << 22) ReadImage(entry.target.kind, Unpacked(entry).bytes());
    }
  });
  return 0;
}
