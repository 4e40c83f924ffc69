// The layout of a recording, which its writer and its reader share. See docs/trace-format.md.
#pragma once
#include <array>
#include <cstdint>

namespace mycudart::trace {

inline constexpr std::array<char, 8> kFileMagic = {'M', 'Y', 'C', 'U', 'D', 'A', 'R', 'T'};
inline constexpr uint32_t kChunkMagic = 0x4B4E4843;  // "CHNK"
inline constexpr uint32_t kFormatVersion = 2;  // The one that is written. Version 1 is read too.

// The header and each chunk start at a multiple of this.
inline constexpr uint64_t kPage = 4096;
inline constexpr uint64_t kLargestChunk = 1 << 20;

// The first page also has a u64 for each process that is recording, from here to its end.
inline constexpr uint64_t kWritersStart = 2048;

struct FileHeader {
  std::array<char, 8> magic = kFileMagic;
  uint32_t version = kFormatVersion;
  uint32_t stop_error = 0;     // The errno that ended the recording early.
  uint64_t origin = 0;         // The clock at time 0.
  uint64_t reserved = kPage;   // Where the next chunk goes.
  uint64_t allocated = kPage;  // The file is at least this long, unless it was cut off.
  uint64_t has_launches = 0;
};

// A thread appends to a chunk of its own, so writers share no lock.
struct ChunkHeader {
  uint32_t magic;
  uint32_t size;  // With this header.
  uint32_t process;
  uint32_t thread;
  uint32_t used;  // Bytes of whole records.
};

}  // namespace mycudart::trace
