// Finds the device code in a file of any kind, without unpacking it.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/container.h"
#include "image/linkage.h"

namespace mycudart::image {

enum class Format : uint8_t {
  kUnknown,
  kExecutable,
  kSharedLibrary,
  kObject,
  kArchive,
  kFatBinary,
  kCubin,
  kPtx,
};

enum class Role : uint8_t {
  kWhole,        // A source file's code, complete in itself.
  kLinked,       // The device linker's output. nvcc adds an empty one to programs without -rdc.
  kRelocatable,  // A source file's code under -rdc: the device linker's input.
};

struct FatBinary {
  Role role = Role::kWhole;
  std::string member;   // In an archive, the member that holds it.
  uint64_t offset = 0;  // In the file.
  Container images;
};

struct DeviceCode {
  Format format = Format::kUnknown;
  std::optional<Linkage> linkage;       // For executables and shared libraries.
  std::vector<FatBinary> fat_binaries;  // A bare cubin or PTX file counts as one of one image.
};

// The result points into `file`. Throws Malformed.
DeviceCode ReadDeviceCode(Bytes file);

// False if a file that starts with `head` has no device code, whatever follows.
bool MayHoldDeviceCode(Bytes head);

// The other fat binaries that `file` has, outside those sections, as data that its own code loads.
// We cannot tell what they are for: cuFFT has thousands, each for one architecture. Reads all the
// file.
std::vector<Container> FindKeptAsData(Bytes file, const DeviceCode& code);

inline size_t CountKeptAsData(Bytes file, const DeviceCode& code) {
  return FindKeptAsData(file, code).size();
}

}  // namespace mycudart::image
