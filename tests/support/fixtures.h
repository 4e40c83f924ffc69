// Fat binaries that nvcc made from tests/fixtures when the tests were built.
#pragma once
#include <cstdint>
#include <cstring>
#include <ostream>
#include <string>
#include <vector>

#include "support/process.h"

namespace mycudart::test {

inline std::string Fixture(const std::string& name) {
  return ReadFile(MYCUDART_BUILD_DIR "/tests/fixtures/" + name + ".fatbin");
}

// Where some fields of a container and of its first entry are.
enum Field : uint8_t {
  kContainerSize = 8,
  kHeaderSize = 16 + 4,
  kPayloadSize = 16 + 8,
  kCompressedSize = 16 + 16,
  kOptionsOffset = 16 + 20,
  kVersionMinor = 16 + 24,
  kVersionMajor = 16 + 26,
  kArchitecture = 16 + 28,
  kUnpackedSize = 16 + 56,
};

template <typename T>
std::string Patched(std::string bytes, size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return bytes;
}

inline std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

// PTX from a toolkit that is newer than any driver.
inline std::string PtxFromTheFuture() {
  std::string fatbin = Fixture("plain_ptx");
  fatbin.replace(fatbin.find(".version "), 13, ".version 99.9");
  return Patched<uint16_t>(Patched<uint16_t>(fatbin, kVersionMajor, 99), kVersionMinor, 9);
}

// A cubin for sm_80 that its entry passes off as one for sm_90, and PTX.
inline std::string MislabelledCubinAndPtx() {
  const std::string fatbin =
      Patched<uint32_t>(Fixture("cubin80"), kArchitecture, 90) + Fixture("ptx80").substr(16);
  return Patched<uint64_t>(fatbin, kContainerSize, fatbin.size() - 16);
}

// What a fixture runs on sm_90.
struct Selection {
  std::string fixture;
  bool force_ptx;
  std::string image;  // Empty if none fits.
  int ptx_version;    // What cudaFuncGetAttributes says.

  friend std::ostream& operator<<(std::ostream& stream, const Selection& row) {
    return stream << row.fixture << (row.force_ptx ? "_forced" : "");
  }
};

inline std::vector<Selection> SelectionTable() {
  return {
      {"cubin90_cubin90a", false, "cubin sm_90a", 90},
      {"cubin90a_cubin90", false, "cubin sm_90a", 90},
      {"cubin90from80_ptx90", false, "cubin sm_90", 80},
      {"cubin90_ptx90a", false, "cubin sm_90", 90},
      {"ptx75_ptx86_ptx80", false, "PTX compute_86", 86},
      {"ptx90_ptx90a", false, "PTX compute_90a", 90},
      {"cubin80_ptx80", false, "PTX compute_80", 80},
      {"cubin100_ptx89", false, "PTX compute_89", 89},
      {"cubin80", false, "", 0},
      {"ptx100", false, "", 0},
      {"lto90", false, "", 0},
      {"cubin90from80_ptx90", true, "PTX compute_90", 90},
      {"cubin90_cubin90a", true, "", 0},
  };
}

}  // namespace mycudart::test
