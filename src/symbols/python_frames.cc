#include "symbols/python_frames.h"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

#include "base/text.h"

namespace mycudart {

// Offsets in CPython's structs, which are fixed within a minor version.
struct PythonFrames::Layout {
  size_t thread_frame;
  std::optional<size_t> cframe_frame;  // Before 3.13, the thread points to a _PyCFrame.
  size_t frame_code;
  size_t frame_previous;
  size_t frame_owner;
  size_t code_first_line;
  size_t code_instructions;
  size_t ascii_characters;
  size_t other_characters;
};

namespace {

constexpr size_t kObjectType = 8;
constexpr size_t kFrameInstruction = 56;
constexpr size_t kCodeFilename = 112;
constexpr size_t kCodeLineTable = 136;
constexpr size_t kLength = 16;  // Of a str, and of bytes.
constexpr size_t kBytesContents = 32;
constexpr size_t kStringState = 32;
constexpr char kOwnedByCStack =
    3;  // From this owner on, a frame is the interpreter's, with no line.
constexpr uintptr_t kTagBits = 3;  // In a frame's pointer to its code, since 3.14.

// These end the reading of what has changed under the reader.
constexpr int kMostFrames = 1000;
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

template <typename Memory>
std::string_view ReadString(const char* string, const auto& layout, std::string& spare) {
  const auto state = Field<Memory, uint8_t>(string, kStringState);
  const auto length = Field<Memory, size_t>(string, kLength);
  const size_t width = state >> 2 & 7;
  if ((state & 0x20) == 0 || width == 0 || width > 4) return {};  // As in a subclass of str.
  if ((state & 0x40) != 0) return Memory::View(string + layout.ascii_characters, length, spare);
  const std::string_view units =
      Memory::View(string + layout.other_characters, length * width, spare);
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

bool IsLibrary(std::string_view file) {
  for (size_t at = 0; (at = file.find("/python3", at + 1)) < file.size();) {
    if (file.substr(0, at).ends_with("/lib") || file.substr(0, at).ends_with("/lib64")) return true;
  }
  // The last two are code that torch.compile writes.
  return file.empty() || file.starts_with("<frozen ") ||
         HasAny(file, {"/torchinductor_", "<eval_with_key>"});
}

template <typename T>
T FindSymbol(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  dlerror();  // The program must not find the error of a look-up of ours.
  return reinterpret_cast<T>(address);
}

}  // namespace

const PythonFrames::Layout* PythonFrames::LayoutOf(unsigned long version) {
  static constexpr Layout kLayouts[] = {{56, 8, 32, 48, 69, 72, 184, 48, 72},
                                        {56, 0, 0, 8, 70, 68, 192, 40, 56},
                                        {72, std::nullopt, 0, 8, 70, 68, 200, 40, 56},
                                        {72, std::nullopt, 0, 8, 74, 68, 208, 40, 56},
                                        {72, std::nullopt, 0, 8, 74, 68, 208, 40, 56}};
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

template <typename Memory>
std::string PythonFrames::LineOf(Thread thread) const {
  if (thread == nullptr) return {};
  const char* frame = Field<Memory>(thread, layout_->thread_frame);
  if (frame != nullptr && layout_->cframe_frame)
    frame = Field<Memory>(frame, *layout_->cframe_frame);

  std::string spare;
  const auto file_of = [&](const char* code) {
    return ReadString<Memory>(Field<Memory>(code, kCodeFilename), *layout_, spare);
  };
  const char* chosen = nullptr;
  const char* instruction = nullptr;
  for (int depth = 0; frame != nullptr && depth < kMostFrames;
       ++depth, frame = Field<Memory>(frame, layout_->frame_previous)) {
    if (Field<Memory, char>(frame, layout_->frame_owner) >= kOwnedByCStack) continue;
    const auto* code = reinterpret_cast<const char*>(
        Field<Memory, uintptr_t>(frame, layout_->frame_code) & ~kTagBits);
    // A build with other headers on its objects fails this.
    if (Field<Memory>(code, kObjectType) != code_type_) return {};
    // The interpreter puts such a frame under a constructor's, to check what that returns.
    if (Field<Memory, int>(code, layout_->code_first_line) == 0) continue;
    const bool is_users = !IsLibrary(file_of(code));
    if (chosen != nullptr && !is_users) continue;
    chosen = code;
    instruction = Field<Memory>(frame, kFrameInstruction);
    if (is_users) break;
  }
  if (chosen == nullptr) return {};
  const char* table = Field<Memory>(chosen, kCodeLineTable);
  const int64_t line = Field<Memory, int>(chosen, layout_->code_first_line) +
                       LinesBefore(Memory::View(table + kBytesContents,
                                                Field<Memory, size_t>(table, kLength), spare),
                                   instruction - (chosen + layout_->code_instructions));
  return line > 0 ? Concat(file_of(chosen), ":", line) : "";
}

std::string PythonFrames::CurrentLine() const {
  return layout_ != nullptr ? LineOf<OwnMemory>(CurrentThread()) : excuse_;
}

std::string PythonFrames::SampleLine(Thread thread) const { return LineOf<OthersMemory>(thread); }

}  // namespace mycudart
