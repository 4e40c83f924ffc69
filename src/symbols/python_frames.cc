#include "symbols/python_frames.h"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <numeric>

#include "base/hash.h"
#include "base/text.h"

namespace mycudart::symbols {

// Offsets in CPython's structs, which are fixed within a minor version.
struct PythonFrames::Layout {
  size_t thread_frame;
  std::optional<size_t> cframe_frame;  // Before 3.13, the thread points to a _PyCFrame.
  size_t frame_code;
  size_t frame_previous;
  size_t frame_owner;
  size_t code_first_line;
  std::optional<size_t> code_version;  // Since 3.12, each code object has a number of its own.
  size_t code_instructions;
  size_t ascii_characters;
  size_t other_characters;
};

namespace {

constexpr size_t kObjectType = 8;
constexpr size_t kThreadNext = 8;
constexpr size_t kFrameInstruction = 56;
constexpr size_t kFrameStart = 76;  // So many bytes have all that is read of a frame,
constexpr size_t kCodeStart = 144;  // and of a code object.
constexpr size_t kCodeFilename = 112;
constexpr size_t kCodeQualifiedName = 128;
constexpr size_t kCodeLineTable = 136;
constexpr size_t kLength = 16;  // Of a str, and of bytes.
constexpr size_t kBytesContents = 32;
constexpr size_t kStringState = 32;
constexpr char kOwnedByCStack = 3;  // From this owner on, a frame is the interpreter's own.
constexpr uintptr_t kTagBits = 3;   // In a frame's pointer to its code, since 3.14.

// These end the reading of what has changed under the reader.
constexpr size_t kMostPythonFrames = 1000;
constexpr size_t kMostThreads = 1000;
constexpr size_t kMostBytes = 1 << 20;

// Two ways to get bytes. `spare` holds them if they have to be copied.
struct OwnMemory {
  static std::string_view View(const char* start, size_t size, std::string& /*spare*/) {
    return {start, size};
  }
};

// What may have been freed is copied by the kernel, which fails where a read would crash.
struct OthersMemory {
  static std::string_view View(const char* start, size_t size, std::string& spare) {
    spare.assign(std::min(size, kMostBytes), '\0');
    const iovec to{spare.data(), spare.size()};
    const iovec from{const_cast<char*>(start), spare.size()};
    process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    return spare;
  }
};

template <typename Memory, typename T = const char*>
T Field(const char* object, size_t offset) {
  T value;
  std::string spare;
  std::memcpy(static_cast<void*>(&value), Memory::View(object + offset, sizeof value, spare).data(),
              sizeof value);
  return value;
}

// A str's characters, as Python stores them.
struct Units {
  std::string_view bytes;
  size_t width = 0;  // Or 0 for ASCII.
};

template <typename Memory>
Units UnitsOf(const char* string, const auto& layout, std::string& spare) {
  const auto state = Field<Memory, uint8_t>(string, kStringState);
  const auto length = Field<Memory, size_t>(string, kLength);
  const size_t width = state >> 2 & 7;
  if ((state & 0x20) == 0 || width == 0 || width > 4) return {};  // As in a subclass of str.
  if ((state & 0x40) != 0) return {Memory::View(string + layout.ascii_characters, length, spare)};
  return {Memory::View(string + layout.other_characters, length * width, spare), width};
}

template <typename Memory>
std::string_view ReadString(const char* string, const auto& layout, std::string& spare) {
  const auto [units, width] = UnitsOf<Memory>(string, layout, spare);
  if (width == 0) return units;
  std::string text;
  for (size_t at = 0; at + width <= units.size(); at += width) {
    uint32_t c = 0;
    std::memcpy(&c, &units[at], width);
    // Python keeps the bytes of a path that are not UTF-8 as lone surrogates.
    text += c >= 0xDC80 && c <= 0xDCFF ? std::string(1, static_cast<char>(c)) : AsUtf8(c);
  }
  return spare = text;
}

// A number in a line table has six bits in each byte, and its sign in the lowest of all.
int64_t ReadLineStep(std::string_view bytes) {
  int64_t number = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 5); ++i) {
    number |= int64_t{bytes[i] & 63} << 6 * i;
    if ((bytes[i] & 64) == 0) break;
  }
  return (number & 1) != 0 ? -(number >> 1) : number >> 1;
}

// How many lines below a function's first the instruction at `offset` is. Only the first byte of
// each entry of the table has its top bit set. It holds the entry's form, and the code that it
// covers.
int64_t LinesBefore(std::string_view table, ptrdiff_t offset) {
  int64_t lines = 0;
  for (size_t i = 0; i < table.size() && offset >= 0; ++i) {
    const auto head = static_cast<uint8_t>(table[i]);
    if (head < 0x80) continue;
    const int form = head >> 3 & 15;
    if (form == 11 || form == 12) lines += form - 10;
    if (form == 13 || form == 14) lines += ReadLineStep(table.substr(i + 1));
    offset -= 2 * ptrdiff_t{(head & 7) + 1};
  }
  return lines;
}

// Each frame is hashed by itself first, so that the processor can work on several at once.
uint64_t MixFrame(uint64_t hash, const PythonFrames::Raw& frame) {
  return Mix(hash, Mix(Mix(Mix(0, reinterpret_cast<uintptr_t>(frame.code)), frame.identity),
                       frame.offset));
}

template <typename T>
T FindSymbol(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  dlerror();  // The program must not find the error of a look-up of ours.
  return reinterpret_cast<T>(address);
}

}  // namespace

const PythonFrames::Layout* PythonFrames::LayoutOf(unsigned long version) {
  static constexpr Layout kLayouts[] = {{56, 8, 32, 48, 69, 72, std::nullopt, 184, 48, 72},
                                        {56, 0, 0, 8, 70, 68, 92, 192, 40, 56},
                                        {72, std::nullopt, 0, 8, 70, 68, 92, 200, 40, 56},
                                        {72, std::nullopt, 0, 8, 74, 68, 92, 208, 40, 56},
                                        {72, std::nullopt, 0, 8, 74, 68, 92, 208, 40, 56}};
  const size_t index = (version >> 16) - 0x030B;
  return index < std::size(kLayouts) ? &kLayouts[index] : nullptr;
}

std::optional<PythonFrames> PythonFrames::Find() {
  PythonFrames frames;
  frames.thread_state_ = FindSymbol<Thread (*)()>("PyGILState_GetThisThreadState");
  if (frames.thread_state_ == nullptr) return std::nullopt;
  frames.code_type_ = FindSymbol<const void*>("PyCode_Type");
  frames.is_finalizing_ =
      FindSymbol<int (*)()>("Py_IsFinalizing") ?: FindSymbol<int (*)()>("_Py_IsFinalizing");
  frames.main_interpreter_ = FindSymbol<void* (*)()>("PyInterpreterState_Main");
  frames.first_thread_ = FindSymbol<Thread (*)(void*)>("PyInterpreterState_ThreadHead");
  const auto* version = FindSymbol<const unsigned long*>("Py_Version");
  if (version != nullptr && frames.is_finalizing_ != nullptr) frames.layout_ = LayoutOf(*version);
  // As in "3.14.0 free-threading build (main, ...)". Its objects have other headers.
  const auto describe = FindSymbol<const char* (*)()>("Py_GetVersion");
  const std::string_view build = describe != nullptr ? describe() : "";
  const bool has_gil = build.find("free-threading") == std::string_view::npos;
  if (!has_gil) frames.layout_ = nullptr;
  if (frames.layout_ == nullptr) {
    frames.excuse_ = Concat("an unknown line (Python ", build.substr(0, build.find(' ')),
                            has_gil ? " is not among 3.11 to 3.15)" : " is free-threaded)");
  }
  return frames;
}

// An interpreter that is ending frees the other threads' frames.
PythonFrames::Thread PythonFrames::CurrentThread() const {
  return layout_ != nullptr && is_finalizing_() == 0 ? thread_state_() : nullptr;
}

std::vector<PythonFrames::Thread> PythonFrames::AllThreads() const {
  std::vector<Thread> threads;
  if (layout_ == nullptr || is_finalizing_() != 0) return threads;
  void* const interpreter = main_interpreter_();  // A program may link Python, and not start it.
  for (Thread thread = interpreter != nullptr ? first_thread_(interpreter) : nullptr;
       thread != nullptr && threads.size() < kMostThreads;
       thread = Field<OthersMemory>(thread, kThreadNext)) {
    threads.push_back(thread);
  }
  return threads;
}

// `code` is the object, or a copy of its start.
template <typename Memory>
uint64_t PythonFrames::IdentityOf(const char* code) const {
  if (layout_->code_version) return Field<OwnMemory, uint32_t>(code, *layout_->code_version);
  std::string spare;
  const Units file = UnitsOf<Memory>(Field<OwnMemory>(code, kCodeFilename), *layout_, spare);
  uint64_t hash = std::hash<std::string_view>()(file.bytes);
  hash = Mix(hash, Field<OwnMemory, uintptr_t>(code, kCodeQualifiedName));
  hash = Mix(hash, Field<OwnMemory, int>(code, layout_->code_first_line));
  return Mix(hash, Field<Memory, uint64_t>(Field<OwnMemory>(code, kCodeLineTable), kBytesContents));
}

template <typename Memory>
void PythonFrames::ForEachFrame(Thread thread, size_t most, const auto& visit) const {
  if (thread == nullptr) return;
  const char* next = Field<Memory>(thread, layout_->thread_frame);
  if (next != nullptr && layout_->cframe_frame) next = Field<Memory>(next, *layout_->cframe_frame);
  std::string frame_copy;
  std::string code_copy;
  for (size_t depth = 0; next != nullptr && most != 0 && depth < kMostPythonFrames; ++depth) {
    const char* frame = Memory::View(next, kFrameStart, frame_copy).data();
    next = Field<OwnMemory>(frame, layout_->frame_previous);
    if (frame[layout_->frame_owner] >= kOwnedByCStack) continue;
    const auto* address = reinterpret_cast<const char*>(
        Field<OwnMemory, uintptr_t>(frame, layout_->frame_code) & ~kTagBits);
    const char* code = Memory::View(address, kCodeStart, code_copy).data();
    // A build with other headers on its objects fails this.
    if (Field<OwnMemory>(code, kObjectType) != code_type_) return;
    // The interpreter puts such a frame under a constructor's, to check what that returns.
    if (Field<OwnMemory, int>(code, layout_->code_first_line) == 0) continue;
    visit(Raw{address, IdentityOf<Memory>(code),
              Field<OwnMemory>(frame, kFrameInstruction) - (address + layout_->code_instructions)});
    --most;
  }
}

template <typename Memory>
PythonFrame PythonFrames::DecodeFrame(const Raw& frame) const {
  std::string code_copy;
  std::string spare;
  const char* code = Memory::View(frame.code, kCodeStart, code_copy).data();
  const auto text_at = [&](size_t offset) {
    return std::string(ReadString<Memory>(Field<OwnMemory>(code, offset), *layout_, spare));
  };
  const char* table = Field<OwnMemory>(code, kCodeLineTable);
  const size_t size = Field<Memory, size_t>(table, kLength);
  const int64_t line = Field<OwnMemory, int>(code, layout_->code_first_line) +
                       LinesBefore(Memory::View(table + kBytesContents, size, spare), frame.offset);
  return {text_at(kCodeFilename), static_cast<uint64_t>(std::max<int64_t>(line, 0)),
          text_at(kCodeQualifiedName)};
}

uint64_t PythonFrames::OwnFingerprint() const {
  uint64_t hash = 0;
  ForEachFrame<OwnMemory>(CurrentThread(), SIZE_MAX,
                          [&](const Raw& frame) { hash = MixFrame(hash, frame); });
  return hash;
}

uint64_t PythonFrames::FingerprintOf(const std::vector<Raw>& frames) {
  return std::accumulate(frames.begin(), frames.end(), uint64_t{0}, MixFrame);
}

std::vector<PythonFrame> PythonFrames::ReadOwn() const {
  std::vector<PythonFrame> frames;
  ForEachFrame<OwnMemory>(CurrentThread(), SIZE_MAX, [&](const Raw& frame) {
    frames.push_back(DecodeFrame<OwnMemory>(frame));
  });
  return frames;
}

std::vector<PythonFrames::Raw> PythonFrames::Sample(Thread thread, size_t most) const {
  std::vector<Raw> frames;
  ForEachFrame<OthersMemory>(thread, most, [&](const Raw& frame) { frames.push_back(frame); });
  return frames;
}

std::vector<PythonFrame> PythonFrames::Decode(const std::vector<Raw>& sample) const {
  std::vector<PythonFrame> frames;
  frames.reserve(sample.size());
  for (const Raw& frame : sample) frames.push_back(DecodeFrame<OthersMemory>(frame));
  return frames;
}

}  // namespace mycudart::symbols
