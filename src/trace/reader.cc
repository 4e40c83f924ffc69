#include "trace/reader.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.h"

namespace mycudart::trace {
namespace {

[[noreturn]] void Damaged(uint64_t offset) {
  throw Unreadable(Concat("is damaged in the chunk at byte ", offset));
}

void ReadAt(std::istream& file, uint64_t offset, void* bytes, uint64_t size) {
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(static_cast<char*>(bytes), static_cast<std::streamsize>(size))) {
    throw Unreadable(Concat("cannot be read at byte ", offset));
  }
}

struct Chunk {
  uint64_t first_time = 0;
  uint64_t offset = 0;
  ChunkHeader header{};
};

// Decodes the first `size` bytes of a chunk's records.
class Decoder {
 public:
  Decoder(std::istream& file, const Chunk& chunk, uint64_t size)
      : offset_(chunk.offset), bytes_(size) {
    ReadAt(file, offset_ + sizeof(ChunkHeader), bytes_.data(), size);
    event_.process = chunk.header.process;
    event_.thread = chunk.header.thread;
  }

  bool done() const { return at_ == bytes_.size(); }
  const Event& event() const { return event_; }

  // Returns the record's type.
  uint64_t ReadHead() {
    uint64_t type = 0;
    Get(type);
    Get(event_.time);
    return type;
  }

  void Next() {
    const uint64_t type = ReadHead();
    const bool known = [&]<size_t... kTypes>(std::index_sequence<kTypes...>) {
      return ((type == kTypes && GetFields(event_.record.emplace<kTypes>())) || ...);
    }(std::make_index_sequence<std::variant_size_v<Record>>());
    if (!known) Damaged(offset_);
  }

 private:
  bool GetFields(auto& record) {
    std::apply([this](auto&... field) { (this->Get(field), ...); }, record.Fields());
    return true;
  }

  void Get(uint64_t& number) {
    number = 0;
    for (int shift = 0; shift < 64 && !done(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_[at_++]);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return;
    }
    Damaged(offset_);
  }

  void Get(std::string_view& text) {
    uint64_t size = 0;
    Get(size);
    if (size > bytes_.size() - at_) Damaged(offset_);
    text = {bytes_.data() + at_, size};
    at_ += size;
  }

  uint64_t offset_;
  std::vector<char> bytes_;
  size_t at_ = 0;
  Event event_;
};

FileHeader ReadHeader(std::istream& file) {
  FileHeader header{.magic = {}};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (header.magic != kFileMagic) throw Unreadable("is not a mycudart recording");
  if (file && header.version != kFormatVersion) {
    throw Unreadable(Concat("is a recording of version ", header.version,
                            ", and this mycudart reads only version ", kFormatVersion,
                            ": use a newer mycudart"));
  }
  file.clear();
  const auto size = static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
  if (size < std::max(header.allocated, kPage)) {
    throw Unreadable(Concat("is cut off: it has ", size, " of its ",
                            std::max(header.allocated, kPage), " bytes"));
  }
  return header;
}

std::vector<Chunk> ListChunks(std::istream& file, uint64_t end) {
  std::vector<Chunk> chunks;
  for (uint64_t offset = kPage; offset + kPage <= end;) {
    Chunk chunk{.offset = offset};
    const ChunkHeader& header = chunk.header;
    ReadAt(file, offset, &chunk.header, sizeof header);
    if (header.magic == 0) {  // Its process was killed before it could start the chunk.
      offset += kPage;
      continue;
    }
    if (header.magic != kChunkMagic || header.size == 0 || header.size % kPage != 0 ||
        header.size > end - offset || header.used > header.size - sizeof header) {
      Damaged(offset);
    }
    offset += header.size;
    if (header.used == 0) continue;
    Decoder head(file, chunk, std::min(header.used, 20U));
    head.ReadHead();
    chunk.first_time = head.event().time;
    chunks.push_back(chunk);
  }
  std::ranges::stable_sort(chunks, {}, &Chunk::first_time);
  return chunks;
}

}  // namespace

// A merge, which has open only the chunks that span the current time: about one for each thread.
FileHeader ReadRecording(std::istream& file, absl::FunctionRef<void(const Event&)> visit) {
  const FileHeader header = ReadHeader(file);
  const std::vector<Chunk> chunks = ListChunks(file, header.allocated);
  using Key = std::pair<uint64_t, uint64_t>;  // The next event's time, and the chunk's offset.
  std::map<Key, Decoder> open;
  for (auto next = chunks.begin(); next != chunks.end() || !open.empty();) {
    if (next != chunks.end() && (open.empty() || next->first_time <= open.begin()->first.first)) {
      open.try_emplace({next->first_time, next->offset}, file, *next, next->header.used)
          .first->second.Next();
      ++next;
      continue;
    }
    auto earliest = open.extract(open.begin());
    Decoder& decoder = earliest.mapped();
    visit(decoder.event());
    if (decoder.done()) continue;
    decoder.Next();
    earliest.key().first = decoder.event().time;
    open.insert(std::move(earliest));
  }
  return header;
}

}  // namespace mycudart::trace
