// Entries of the kinds that only newer toolkits write, made from the fixtures as docs/formats.md
// describes them.
#pragma once
#include "support/fixtures.h"

namespace mycudart::test {

inline constexpr uint16_t kTileIrKind = 0x80;
inline constexpr uint16_t kKindOfTheFuture = 0x4000;

// A container with the entries of both.
inline std::string Joined(const std::string& first, const std::string& second) {
  const std::string both = first + second.substr(16);
  return Patched<uint64_t>(both, kContainerSize, both.size() - 16);
}

inline std::string EntryOfKind(uint16_t kind) { return Patched(Fixture("ptx80"), 16, kind); }

// What --concat makes of fixtures that each have one uncompressed image, but for the compression.
inline std::string Concatenated(const Words& fixtures) {
  std::string list(8, '\0');
  std::string images;
  for (const std::string& name : fixtures) {
    const std::string fatbin = Fixture(name);
    uint32_t header_size = 0;
    std::memcpy(&header_size, &fatbin[kHeaderSize], sizeof header_size);
    list += Patched<uint32_t>(fatbin, kHeaderSize, images.size()).substr(16, header_size);
    images += fatbin.substr(16 + header_size);
  }
  list = Patched<uint32_t>(Patched<uint32_t>(list, 0, fixtures.size()), 4, list.size());

  std::string fatbin = Fixture("cubin80").substr(0, 16) + std::string(64, '\0') + list + images;
  fatbin = Patched<uint64_t>(fatbin, kContainerSize, fatbin.size() - 16);
  fatbin = Patched<uint16_t>(fatbin, 16, 0x100);
  fatbin = Patched<uint32_t>(fatbin, kHeaderSize, 64 + list.size());
  fatbin = Patched<uint64_t>(fatbin, kPayloadSize, images.size());
  fatbin = Patched<uint32_t>(fatbin, kOptionsOffset, 64);
  return Patched<uint16_t>(fatbin, kVersionMinor, 1);
}

}  // namespace mycudart::test
