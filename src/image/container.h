// The fat binary container: a header, then one entry for each image. docs/formats.md has the
// layout.
#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "image/bytes.h"
#include "image/target.h"

namespace mycudart::image {

// A container that claims a larger image is refused.
inline constexpr uint64_t kMaxUnpackedSize = uint64_t{2} << 30;

enum class Compression : std::uint8_t { kNone, kLz4, kZstd, kUnsupported };

// One image in a container. The spans point into the container.
struct Entry {
  Target target;
  int version_major = 0;  // For PTX, the version of its ISA.
  int version_minor = 0;
  Compression compression = Compression::kNone;
  uint64_t unpacked_size = 0;
  Bytes payload;  // The image as stored.
  Bytes whole;    // The header, its strings (ptxas options among them) and the payload.
};

using Container = std::vector<Entry>;

bool StartsWithContainer(Bytes bytes);

// Reads the container at the start of `bytes`, which may go on past its end. Unpacks nothing.
// Throws Malformed.
Container ReadContainer(Bytes bytes);

// How many bytes the container takes that ReadContainer has accepted.
uint64_t ContainerSize(Bytes bytes);

// Whether the entry is a cubin or PTX, and packed in a known way.
bool IsReadable(const Entry& entry);

// One of the images in an entry of Kind::kConcatenated.
struct Part {
  Target target;
  int version_major = 0;
  uint64_t offset = 0;  // In the entry's unpacked payload.
  uint64_t size = 0;
};

// Empty for an entry of any other kind. Unpacks nothing. Throws Malformed.
std::vector<Part> ReadParts(const Entry& entry);

// A container of these entries, each given whole.
std::string WriteContainer(std::span<const Bytes> entries);

std::string WriteContainer(std::span<const Entry> entries);

// A whole entry that holds `image` uncompressed.
std::string WriteEntry(const Target& target, Bytes image);

}  // namespace mycudart::image
