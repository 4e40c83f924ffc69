#include "image/container.h"

#include <algorithm>

namespace mycudart::image {
namespace {

constexpr uint32_t kContainerMagic = 0xBA55ED50;

struct ContainerHeader {
  uint32_t magic = kContainerMagic;
  uint16_t version = 1;
  uint16_t header_size = sizeof(ContainerHeader);
  uint64_t entries_size = 0;
};
static_assert(sizeof(ContainerHeader) == 16);

// Locates a string, counting from the start of its entry.
struct StringField {
  uint32_t offset = 0;
  uint32_t length = 0;
};

struct EntryHeader {
  uint16_t kind = 0;
  uint16_t version = 0x0101;
  uint32_t header_size = sizeof(EntryHeader);  // With the strings that follow this struct.
  uint64_t payload_size = 0;                   // With padding.
  uint32_t compressed_size = 0;
  uint32_t options_offset = 0;  // Of a StringField.
  uint16_t version_minor = 0;
  uint16_t version_major = 0;
  uint32_t architecture = 0;
  StringField identifier;
  uint64_t flags = 0;
  uint64_t obfuscation = 0;
  uint64_t unpacked_size = 0;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint16_t kLtoIrEntry = 8;
constexpr uint16_t kTileIrEntry = 0x80;
constexpr uint16_t kConcatenatedEntry = 0x100;

constexpr uint64_t kLinux64Flags = 0x11;
constexpr uint64_t kOldCompressionFlag = 0x1000;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kObfuscatedFlag = 0x10000;
constexpr uint64_t kSpecificFlag = 0x100000;
constexpr uint64_t kFamilyFlag = 0x200000;

Kind KindOf(const EntryHeader& header) {
  switch (header.kind) {
    case kPtxEntry:
      return Kind::kPtx;
    case kCubinEntry:
      return Kind::kCubin;
    case kLtoIrEntry:
      return Kind::kLtoIr;
    case kTileIrEntry:
      return Kind::kTileIr;
    case kConcatenatedEntry:  // A later version may list its parts in another way.
      return header.version_major == 0 && header.version_minor == 1 ? Kind::kConcatenated
                                                                    : Kind::kUnknown;
    default:
      return Kind::kUnknown;
  }
}

Target TargetOf(const EntryHeader& header) {
  Target target{.kind = KindOf(header)};
  if (header.architecture > 9999) {
    if (target.kind == Kind::kUnknown) return target;
    throw Malformed(Concat("an entry names the architecture ", header.architecture));
  }
  target.architecture = static_cast<int>(header.architecture);
  if ((header.flags & kFamilyFlag) != 0) target.variant = Variant::kFamily;
  if ((header.flags & kSpecificFlag) != 0) target.variant = Variant::kSpecific;
  return target;
}

Compression CompressionOf(const EntryHeader& header) {
  switch (header.flags & (kOldCompressionFlag | kLz4Flag | kZstdFlag | kObfuscatedFlag)) {
    case 0:
      return Compression::kNone;
    case kLz4Flag:
      return Compression::kLz4;
    case kZstdFlag:
      return Compression::kZstd;
    default:
      return Compression::kUnsupported;
  }
}

// We use neither string, but the driver follows these offsets when it is handed the entry. Returns
// where they end, with their NULs.
uint64_t CheckStrings(const EntryHeader& header, Bytes header_bytes) {
  const auto end_of = [&](StringField field, std::string_view what) -> uint64_t {
    Slice(header_bytes, field.offset, field.length, what);
    return uint64_t{field.offset} + field.length + 1;
  };
  const uint64_t name_end = end_of(header.identifier, "an entry's name");
  if (header.options_offset == 0) return name_end;
  const auto options = Read<StringField>(header_bytes, header.options_offset, "an entry's options");
  return std::max(name_end, end_of(options, "an entry's options"));
}

Entry ReadEntry(Bytes bytes) {
  const auto header = Read<EntryHeader>(bytes, 0, "an entry's header");
  if (header.header_size < sizeof header) {
    throw Malformed(Concat("an entry's header has only ", header.header_size, " bytes"));
  }
  const Bytes stored = Slice(bytes, header.header_size, header.payload_size, "an image");
  // Other kinds put those fields to other uses.
  if (const Kind kind = KindOf(header); kind != Kind::kConcatenated && kind != Kind::kUnknown)
    CheckStrings(header, bytes.first(header.header_size));

  Entry entry{.target = TargetOf(header),
              .version_major = header.version_major,
              .version_minor = header.version_minor,
              .compression = CompressionOf(header),
              .unpacked_size = stored.size(),
              .payload = stored,
              .whole = bytes.first(header.header_size + stored.size())};
  if (entry.compression != Compression::kNone) {
    entry.unpacked_size = header.unpacked_size;
    entry.payload = Slice(stored, 0, header.compressed_size, "a compressed image");
  }
  if (entry.unpacked_size > kMaxUnpackedSize) {
    throw Malformed(Concat(Name(entry.target), " claims ", entry.unpacked_size,
                           " bytes unpacked, and the limit is 2 GiB"));
  }
  return entry;
}

}  // namespace

bool StartsWithContainer(Bytes bytes) {
  return AsText(bytes).starts_with(AsText(BytesOf(kContainerMagic)));
}

Container ReadContainer(Bytes bytes) {
  const auto header = Read<ContainerHeader>(bytes, 0, "the container's header");
  if (header.magic != kContainerMagic) throw Malformed("the container has the wrong magic number");
  if (header.version != 1 || header.header_size < sizeof header) {
    throw Malformed(Concat("the container has version ", header.version, " and a header of ",
                           header.header_size, " bytes"));
  }
  Container entries;
  Bytes rest = Slice(bytes, header.header_size, header.entries_size, "the container");
  while (!rest.empty()) {
    entries.push_back(ReadEntry(rest));
    rest = rest.subspan(entries.back().whole.size());
  }
  return entries;
}

uint64_t ContainerSize(Bytes bytes) {
  const auto header = Read<ContainerHeader>(bytes, 0, "the container's header");
  return header.header_size + header.entries_size;
}

bool IsReadable(const Entry& entry) {
  return (entry.target.kind == Kind::kCubin || entry.target.kind == Kind::kPtx) &&
         entry.compression != Compression::kUnsupported;
}

// The list is a count and a size, and then each part's header with its strings. In those headers,
// `header_size` is where the part's image starts.
std::vector<Part> ReadParts(const Entry& entry) {
  if (entry.target.kind != Kind::kConcatenated) return {};
  constexpr std::string_view kWhat = "the list of concatenated images";
  const auto outer = Read<EntryHeader>(entry.whole, 0, kWhat);
  const Bytes list = entry.whole.first(outer.header_size);
  const auto count = Read<uint32_t>(list, outer.options_offset, kWhat);
  std::vector<Part> parts;
  for (uint64_t at = uint64_t{outer.options_offset} + 8; parts.size() < count;) {
    const auto header = Read<EntryHeader>(list, at, kWhat);
    if (header.payload_size > entry.unpacked_size ||
        header.header_size > entry.unpacked_size - header.payload_size) {
      throw Malformed("one of the concatenated images is cut off");
    }
    parts.push_back(
        {TargetOf(header), header.version_major, header.header_size, header.payload_size});
    at += std::max(sizeof header, (CheckStrings(header, list.subspan(at)) + 7) / 8 * 8);
  }
  return parts;
}

std::string WriteContainer(std::span<const Bytes> entries) {
  ContainerHeader header;
  for (const Bytes entry : entries) header.entries_size += entry.size();
  std::string container(AsText(BytesOf(header)));
  for (const Bytes entry : entries) container += AsText(entry);
  return container;
}

std::string WriteContainer(std::span<const Entry> entries) {
  std::vector<Bytes> wholes(entries.size());
  std::ranges::transform(entries, wholes.begin(), &Entry::whole);
  return WriteContainer(wholes);
}

std::string WriteEntry(const Target& target, Bytes image) {
  const bool ptx = target.kind == Kind::kPtx;
  EntryHeader header;
  header.kind = ptx ? kPtxEntry : kCubinEntry;
  header.payload_size = (image.size() / 8 + 1) * 8;  // PTX needs a NUL at its end.
  header.version_major = ptx ? 8 : 1;
  header.version_minor = 8;
  header.architecture = target.architecture;
  header.flags = kLinux64Flags;
  if (target.variant == Variant::kFamily) header.flags |= kFamilyFlag;
  if (target.variant == Variant::kSpecific) header.flags |= kSpecificFlag;
  std::string entry = Concat(AsText(BytesOf(header)), AsText(image));
  entry.resize(sizeof header + header.payload_size);
  return entry;
}

}  // namespace mycudart::image
