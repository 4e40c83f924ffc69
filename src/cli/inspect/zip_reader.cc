#include "cli/inspect/zip_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

// libarchive's tables of ciphers, which it uses only once it has been given a password. Defining
// them keeps Nettle, which is under the LGPL, or OpenSSL out of the link.
extern "C" const void* const __archive_cryptor = nullptr;
extern "C" const void* const __archive_hmac = nullptr;

namespace mycudart::cli {

bool StartsWithZip(image::Bytes bytes) { return image::AsText(bytes).starts_with("PK\3\4"); }

ZipReader::ZipReader(const std::string& path)
    : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr), freelocale),
      zip_(archive_read_new(), archive_read_free) {
  constexpr size_t kBlockSize = 64 << 10;
  // The other reader, for streams, ignores the directory, and so may not know a member's size.
  if (!zip_ || archive_read_support_format_zip_seekable(zip_.get()) != ARCHIVE_OK) {
    throw std::bad_alloc();
  }
  if (archive_read_open_filename(zip_.get(), path.c_str(), kBlockSize) != ARCHIVE_OK) {
    throw image::Malformed("the zip is cut off or damaged: its directory is missing");
  }
}

bool ZipReader::Next() {
  buffer_.reset();
  unpacked_ = 0;
  name_.clear();
  archive_entry* entry = nullptr;
  do {
    // libarchive converts names to the locale's encoding, and drops those that it cannot.
    const locale_t previous = uselocale(utf8_.get());
    const int status = archive_read_next_header(zip_.get(), &entry);
    uselocale(previous);
    if (status == ARCHIVE_EOF) return false;
    if (status != ARCHIVE_OK) ThrowDamaged();
  } while (archive_entry_filetype(entry) != AE_IFREG);
  name_ = archive_entry_pathname(entry) ?: "";
  size_ = archive_entry_size(entry);
  if (archive_entry_is_encrypted(entry) != 0) {
    throw image::Malformed(Concat(name_, " is encrypted. Unzip it, and inspect the folder"));
  }
  return true;
}

image::Bytes ZipReader::Unpack(uint64_t count) {
  if (size_ == 0) return {};  // libarchive fails on an empty LZMA stream.
  // A page takes memory only once it is written, so a false size costs none.
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(size_ + 1);
  // Asking for a byte too many finds a member that goes on, and has libarchive check the CRC.
  const uint64_t wanted = count < size_ ? count : size_ + 1;
  while (unpacked_ < wanted) {
    const la_ssize_t read = archive_read_data(zip_.get(), &buffer_[unpacked_], wanted - unpacked_);
    if (read < 0) ThrowDamaged();
    if (read == 0) break;
    unpacked_ += read;
  }
  if (unpacked_ != std::min(count, size_)) {
    throw image::Malformed(Concat("the zip is damaged: ", name_, " does not unpack to the ", size_,
                                  " bytes that it claims"));
  }
  return {buffer_.get(), unpacked_};
}

void ZipReader::ThrowDamaged() const {
  if (archive_errno(zip_.get()) == ENOMEM) throw std::bad_alloc();
  throw image::Malformed(Concat("the zip is damaged", name_.empty() ? "" : " in ", name_, ": ",
                                Trim(archive_error_string(zip_.get()) ?: "it is cut off")));
}

}  // namespace mycudart::cli
