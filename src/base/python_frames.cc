#include "base/python_frames.h"

#include <dlfcn.h>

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
  size_t code_instructions;
  size_t ascii_characters;
  size_t other_characters;
};

namespace {

constexpr size_t kObjectType = 8;
constexpr size_t kFrameInstruction = 56;
constexpr size_t kCodeFilename = 112;
constexpr size_t kStringLength = 16;
constexpr size_t kStringState = 32;
constexpr char kOwnedByCStack = 3;  // Such a frame stands for a call from C, and has no line.

template <typename T = const char*>
T Field(const char* object, size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof value);
  return value;
}

// Python keeps the bytes of a path that are not UTF-8 as lone surrogates.
void AppendUtf8(std::string& text, uint32_t c) {
  if (c < 0x80 || (c >= 0xDC80 && c <= 0xDCFF)) {
    text += static_cast<char>(c);
    return;
  }
  int rest = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xFF80 >> rest | c >> 6 * rest);
  while (rest-- > 0) text += static_cast<char>(0x80 | (c >> 6 * rest & 0x3F));
}

// `spare` holds the result for a string that is not ASCII.
std::string_view ReadString(const char* string, const auto& layout, std::string& spare) {
  const auto state = Field<uint8_t>(string, kStringState);
  const auto length = Field<size_t>(string, kStringLength);
  const size_t width = state >> 2 & 7;
  if ((state & 0x20) == 0) return {};  // It is not compact, as a subclass of str.
  if ((state & 0x40) != 0) return {string + layout.ascii_characters, length};
  spare.clear();
  for (size_t i = 0; i < length; ++i) {
    uint32_t c = 0;
    std::memcpy(&c, string + layout.other_characters + i * width, width);
    AppendUtf8(spare, c);
  }
  return spare;
}

bool IsLibrary(std::string_view file) {
  for (size_t at = 0; (at = file.find("/python3", at + 1)) < file.size();) {
    if (file.substr(0, at).ends_with("/lib") || file.substr(0, at).ends_with("/lib64")) return true;
  }
  return file.empty() || file.starts_with("<frozen ");
}

template <typename T>
T FindSymbol(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  dlerror();  // The program must not find the error of a look-up of ours.
  return reinterpret_cast<T>(address);
}

}  // namespace

const PythonFrames::Layout* PythonFrames::LayoutOf(unsigned long version) {
  static constexpr Layout kLayouts[] = {{56, 8, 32, 48, 69, 184, 48, 72},
                                        {56, 0, 0, 8, 70, 192, 40, 56},
                                        {72, std::nullopt, 0, 8, 70, 200, 40, 56}};
  const size_t index = (version >> 16) - 0x030B;
  return index < std::size(kLayouts) ? &kLayouts[index] : nullptr;
}

std::optional<PythonFrames> PythonFrames::Find() {
  PythonFrames frames;
  frames.thread_state_ = FindSymbol<const char* (*)()>("PyGILState_GetThisThreadState");
  if (frames.thread_state_ == nullptr) return std::nullopt;
  frames.code_type_ = FindSymbol<const void*>("PyCode_Type");
  frames.line_at_ = FindSymbol<int (*)(const void*, int)>("PyCode_Addr2Line");
  frames.is_finalizing_ =
      FindSymbol<int (*)()>("Py_IsFinalizing") ?: FindSymbol<int (*)()>("_Py_IsFinalizing");
  const auto* version = FindSymbol<const unsigned long*>("Py_Version");
  if (version != nullptr && frames.line_at_ != nullptr && frames.is_finalizing_ != nullptr)
    frames.layout_ = LayoutOf(*version);
  return frames;
}

std::string PythonFrames::CurrentLine() const {
  // An interpreter that is ending frees the other threads' frames.
  const char* thread = layout_ != nullptr && is_finalizing_() == 0 ? thread_state_() : nullptr;
  if (thread == nullptr) return {};
  const char* frame = Field(thread, layout_->thread_frame);
  if (frame != nullptr && layout_->cframe_frame) frame = Field(frame, *layout_->cframe_frame);

  std::string spare;
  const auto code_of = [&](const char* some) { return Field(some, layout_->frame_code); };
  const auto file_of = [&](const char* some) {
    return ReadString(Field(code_of(some), kCodeFilename), *layout_, spare);
  };
  const char* chosen = nullptr;
  for (; frame != nullptr; frame = Field(frame, layout_->frame_previous)) {
    if (Field<char>(frame, layout_->frame_owner) == kOwnedByCStack) continue;
    // A build with other headers on its objects, such as a free-threaded one, fails this.
    if (Field<const void*>(code_of(frame), kObjectType) != code_type_) return {};
    const bool is_users = !IsLibrary(file_of(frame));
    if (chosen == nullptr || is_users) chosen = frame;
    if (is_users) break;
  }
  if (chosen == nullptr) return {};
  const char* first = code_of(chosen) + layout_->code_instructions;
  const int line =
      line_at_(code_of(chosen), static_cast<int>(Field(chosen, kFrameInstruction) - first));
  return line > 0 ? Concat(file_of(chosen), ":", line) : "";
}

}  // namespace mycudart
