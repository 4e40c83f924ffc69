// Feeds libFuzzer's input to every reader of images and of the files that hold them. See
// scripts/fuzz.
#include <algorithm>

#include "image/contents.h"
#include "image/device_code.h"
#include "image/kernel_info.h"
#include "image/select.h"
#include "image/unpacked.h"
#include "image/verdict.h"

using namespace mycudart::image;

namespace {

// Refusing the input is a right answer.
bool Accepts(const auto& read) try {
  read();
  return true;
} catch (const Malformed&) {
  return false;
}

// Larger buffers would only spend the fuzzer's time and memory.
bool IsSmall(const Entry& entry) { return entry.unpacked_size < 1 << 22; }

void ReadImages(const Container& container) {
  Select(container, 90);
  for (const Entry& entry : container) {
    Accepts([&] { ReadParts(entry); });
    if (!IsSmall(entry)) continue;
    const Unpacked image(entry);
    Accepts([&] { ReadImage(entry.target.kind, image.bytes()); });
    Accepts([&] { ReadKernels(entry.target.kind, image.bytes()); });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const Bytes bytes(data, size);
  for (const Kind kind : {Kind::kCubin, Kind::kPtx}) {
    Accepts([&] { ReadImage(kind, bytes); });
    Accepts([&] { ReadKernels(kind, bytes); });
  }
  Accepts([&] { ReadLinkage(ElfFile(bytes)); });
  Accepts([&] { ReadContainer(bytes); });
  // Host files with their wrappers, archives, containers and bare images.
  Accepts([&] {
    const DeviceCode code = ReadDeviceCode(bytes);
    bool small = true;
    for (const FatBinary& fat_binary : code.fat_binaries) {
      ReadImages(fat_binary.images);
      small &= std::ranges::all_of(fat_binary.images, IsSmall);
    }
    CountKeptAsData(bytes, code);
    if (small) Judge(code.fat_binaries, 90);
  });
  return 0;
}
