#include "image/unpacked.h"

#include <lz4.h>
#include <sys/mman.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

namespace mycudart::image {
namespace {

// Whether `entry` unpacked to exactly the size that it claims.
bool Decompress(const Entry& entry, char* output) {
  const Bytes input = entry.payload;
  if (entry.compression == Compression::kZstd) {
    const size_t result = ZSTD_decompress(output, entry.unpacked_size, input.data(), input.size());
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return result == entry.unpacked_size;
  }
  if (std::max<uint64_t>(input.size(), entry.unpacked_size) > LZ4_MAX_INPUT_SIZE) return false;
  const auto size = static_cast<int>(entry.unpacked_size);
  return LZ4_decompress_safe(input.data(), output, static_cast<int>(input.size()), size) == size;
}

// Faulting in a large image's pages one by one takes longer than unpacking it.
char* Allocate(size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  const bool large = size >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? kHugePage : alignof(std::max_align_t), size) != 0)
    throw std::bad_alloc();
  if (large) madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  return static_cast<char*>(memory);
}

}  // namespace

Unpacked::Unpacked(const Entry& entry) : bytes_(entry.payload) {
  if (entry.compression == Compression::kNone) return;
  if (entry.compression == Compression::kUnsupported) {
    throw Malformed(Concat(Name(entry.target), " is packed in an unknown way"));
  }
  buffer_.reset(Allocate(entry.unpacked_size));
  bytes_ = {buffer_.get(), entry.unpacked_size};
  if (!Decompress(entry, buffer_.get())) {
    throw Malformed(Concat(Name(entry.target), " does not unpack to the ", entry.unpacked_size,
                           " bytes that it claims"));
  }
}

}  // namespace mycudart::image
