// Reads a zip's members in turn, through libarchive.
#pragma once
#include <clocale>
#include <cstdint>
#include <memory>
#include <string>

#include "image/bytes.h"

struct archive;

namespace mycudart::cli {

// False for a zip without members, which libarchive would take for a damaged one.
bool StartsWithZip(image::Bytes bytes);

// Everything here throws image::Malformed.
class ZipReader {
 public:
  explicit ZipReader(const std::string& path);

  // Moves to the next member that is a regular file, without unpacking anything. False at the end.
  bool Next();

  // What the zip claims of that member. The name may be any text.
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }

  // The member's first `count` bytes, or all if it has fewer. A later call may ask for more. Never
  // unpacks much more than size(), and checks the CRC on reaching it. Valid until Next.
  image::Bytes Unpack(uint64_t count);

 private:
  [[noreturn]] void ThrowDamaged() const;

  std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)> utf8_;
  std::unique_ptr<archive, int (*)(archive*)> zip_;
  std::string name_;
  uint64_t size_ = 0;
  std::unique_ptr<char[]> buffer_;
  uint64_t unpacked_ = 0;
};

}  // namespace mycudart::cli
