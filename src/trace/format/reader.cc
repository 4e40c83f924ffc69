#include "trace/format/reader.h"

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
  bool is_cut_off = false;  // Then `header.used` is what is left of it.
};

// Decodes the first `size` bytes of a chunk's records.
class Decoder {
 public:
  Decoder(std::istream& file, const Chunk& chunk, uint64_t size, uint32_t version)
      : offset_(chunk.offset),
        version_(version),
        is_cut_off_(chunk.is_cut_off),
        bytes_(size),
        end_(size) {
    ReadAt(file, offset_ + sizeof(ChunkHeader), bytes_.data(), size);
    event_.process = chunk.header.process;
    event_.thread = chunk.header.thread;
  }

  const Event& event() const { return event_; }

  // Returns the record's type.
  uint64_t ReadHead() {
    uint64_t type = 0;
    Get(type);
    Get(event_.time);
    return type;
  }

  // Goes on to the next record of a kind that we know. False if the chunk has no more.
  bool Next() try {
    while (at_ != bytes_.size()) {
      end_ = bytes_.size();
      const uint64_t type = ReadHead();
      if (version_ > 1) end_ = EndOfRun();
      const bool known = [&]<size_t... kTypes>(std::index_sequence<kTypes...>) {
        return ((type == kTypes && GetFields(event_.record.emplace<kTypes>())) || ...);
      }(std::make_index_sequence<std::variant_size_v<Record>>());
      if (version_ > 1) at_ = end_;
      if (known) return true;
      if (version_ == 1) Damaged(offset_);
    }
    return false;
  } catch (const Unreadable&) {
    if (is_cut_off_) return false;
    throw;
  }

 private:
  // From version 2 on, a record may end before the fields that we know do, or after.
  template <typename T>
  bool GetFields(T& record) {
    size_t left = SIZE_MAX;
    if constexpr (requires { T::kFieldsInVersion1; }) {
      if (version_ == 1) left = T::kFieldsInVersion1;
    }
    const auto get = [&](auto& field) {
      if (left == 0 || (version_ > 1 && at_ == end_)) return;
      --left;
      this->Get(field);
    };
    std::apply([&](auto&... field) { (get(field), ...); }, record.Fields());
    if constexpr (std::is_same_v<T, Launch>) {
      if (version_ == 1 && (record.flags & Launch::kViaDriver) != 0)
        record.flags |= Launch::kTimedAtEnd;
    }
    return true;
  }

  // Reads a length, and returns where that many bytes end.
  size_t EndOfRun() {
    uint64_t size = 0;
    Get(size);
    if (size > end_ - at_) Damaged(offset_);
    return at_ + size;
  }

  void Get(uint64_t& number) {
    number = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_[at_++]);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return;
    }
    Damaged(offset_);
  }

  void Get(std::string_view& text) {
    const size_t end = EndOfRun();
    text = {bytes_.data() + at_, end - at_};
    at_ = end;
  }

  uint64_t offset_;
  uint32_t version_;
  bool is_cut_off_;
  std::vector<char> bytes_;
  size_t at_ = 0;
  size_t end_;  // Of the record, as far as that is known.
  Event event_;
};

ReadResult ReadHeader(std::istream& file) {
  FileHeader header{.magic = {}};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (header.magic != kFileMagic) throw Unreadable("is not a mycudart recording");
  if (file && (header.version < 1 || header.version > kFormatVersion)) {
    throw Unreadable(Concat("is a recording of version ", header.version,
                            ", and this mycudart reads only versions 1 to ", kFormatVersion,
                            ": use a newer mycudart"));
  }
  file.clear();
  const auto size = static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
  if (size < sizeof header) throw Unreadable(Concat("is cut off: it has only ", size, " bytes"));
  header.allocated = std::max(header.allocated, kPage);
  return {header, size};
}

std::vector<Chunk> ListChunks(std::istream& file, const ReadResult& whole) {
  constexpr uint32_t kLongestHead = 20;
  const uint64_t end = whole.header.allocated;
  std::vector<Chunk> chunks;
  for (uint64_t offset = kPage;
       offset + kPage <= end && offset + sizeof(ChunkHeader) <= whole.size;) {
    Chunk chunk{.offset = offset};
    ChunkHeader& header = chunk.header;
    ReadAt(file, offset, &header, sizeof header);
    if (header.magic == 0) {  // Its process was killed before it could start the chunk.
      offset += kPage;
      continue;
    }
    if (header.magic != kChunkMagic || header.size == 0 || header.size % kPage != 0 ||
        header.size > end - offset || header.used > header.size - sizeof header) {
      Damaged(offset);
    }
    const uint64_t left = whole.size - offset - sizeof header;
    chunk.is_cut_off = header.used > left;
    if (chunk.is_cut_off) header.used = left < kLongestHead ? 0 : static_cast<uint32_t>(left);
    offset += header.size;
    if (header.used == 0) continue;
    Decoder head(file, chunk, std::min(header.used, kLongestHead), kFormatVersion);
    head.ReadHead();
    chunk.first_time = head.event().time;
    chunks.push_back(chunk);
  }
  std::ranges::stable_sort(chunks, {}, &Chunk::first_time);
  return chunks;
}

}  // namespace

// A merge, which has open only the chunks that span the current time: about one for each thread.
ReadResult ReadRecording(std::istream& file, absl::FunctionRef<void(const Event&)> visit,
                         absl::FunctionRef<void(double)> progress) {
  const ReadResult result = ReadHeader(file);
  const std::vector<Chunk> chunks = ListChunks(file, result);
  using Key = std::pair<uint64_t, uint64_t>;  // The next event's time, and the chunk's offset.
  std::map<Key, Decoder> open;
  for (auto next = chunks.begin(); next != chunks.end() || !open.empty();) {
    if (next != chunks.end() && (open.empty() || next->first_time <= open.begin()->first.first)) {
      progress(static_cast<double>(next - chunks.begin()) / static_cast<double>(chunks.size()));
      Decoder decoder(file, *next, next->header.used, result.header.version);
      if (decoder.Next()) open.emplace(Key{decoder.event().time, next->offset}, std::move(decoder));
      ++next;
      continue;
    }
    auto earliest = open.extract(open.begin());
    Decoder& decoder = earliest.mapped();
    const uint64_t others_time = std::min(open.empty() ? UINT64_MAX : open.begin()->first.first,
                                          next == chunks.end() ? UINT64_MAX : next->first_time);
    bool has_more = false;
    do {
      visit(decoder.event());
      has_more = decoder.Next();
    } while (has_more && decoder.event().time < others_time);
    if (!has_more) continue;
    earliest.key().first = decoder.event().time;
    open.insert(std::move(earliest));
  }
  return result;
}

}  // namespace mycudart::trace
