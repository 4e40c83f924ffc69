// libstdc++ has this same demangler, but refuses long names to spare the stack, and lets a short
// one expand without end.
#include "symbols/demangle.h"

#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <csetjmp>
#include <string_view>

#define HAVE_DECL_BASENAME 1  // Or libiberty declares one that clashes with glibc's.
#include <demangle.h>

#include "base/helper_thread.h"
#include "base/no_cancel.h"

namespace mycudart {
namespace {

constexpr size_t kShortSymbol = 1024;
constexpr size_t kLongestSymbol = 64 << 10;
constexpr size_t kLongestResult = 1 << 20;
constexpr size_t kLargestStack = 256 << 20;

// With -rdc, nvcc makes a kernel that is local to its file "__nv_static_<N>_<N characters>_<name>".
std::string_view WithoutStaticPrefix(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!name.starts_with(kPrefix)) return name;
  uint16_t length = 0;
  const char* end = std::from_chars(name.begin() + kPrefix.size(), name.end(), length).ptr;
  const size_t last = (end - name.begin()) + 1 + length;
  const bool whole = length != 0 && last + 1 < name.size() && *end == '_' && name[last] == '_';
  return whole ? name.substr(last + 1) : name;
}

// The demangler keeps everything on the stack: its tree, its recursion, and a copy of each template
// (I) for each reference (R, O). Only what it touches takes memory.
size_t StackFor(std::string_view symbol) {
  const auto count = [&](char code) -> size_t { return std::ranges::count(symbol, code); };
  return (2 << 20) + 1024 * symbol.size() + 64 * count('I') * (count('R') + count('O'));
}

class Demangler {
 public:
  explicit Demangler(std::string_view symbol) : symbol_(symbol) {}

  // Empty if the symbol is not understood, or is beyond the limits.
  std::string Run() && {
    if (symbol_.size() <= kShortSymbol) {
      RunOnThisStack();
    } else if (symbol_.size() <= kLongestSymbol && StackFor(symbol_) <= kLargestStack) {
      RunOnOwnStack();
    }
    if (out_of_memory_) throw std::bad_alloc();
    return finished_ ? std::move(result_) : std::string();
  }

 private:
  // NOLINTBEGIN(cert-err52-cpp, modernize-avoid-setjmp-longjmp): it is C, and owns nothing.
  void RunOnThisStack() {
    if (setjmp(give_up_) != 0) return;
    constexpr int kOptions = DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT;
    const auto append = [](const char* text, size_t size, void* demangler) {
      auto& self = *static_cast<Demangler*>(demangler);
      if (!self.Append({text, size})) std::longjmp(self.give_up_, 1);
    };
    finished_ = cplus_demangle_v3_callback(symbol_.c_str(), kOptions, append, this) != 0;
  }
  // NOLINTEND(cert-err52-cpp, modernize-avoid-setjmp-longjmp)

  void RunOnOwnStack() {
    const auto run = [](void* demangler) -> void* {
      static_cast<Demangler*>(demangler)->RunOnThisStack();
      return nullptr;
    };
    const NoCancel no_cancel;
    const BlockedSignals blocked;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, StackFor(symbol_));
    pthread_t thread{};
    if (pthread_create(&thread, &attributes, run, this) == 0) pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
  }

  bool Append(std::string_view text) noexcept try {
    result_ += text;
    return result_.size() <= kLongestResult;
  } catch (const std::bad_alloc&) {
    out_of_memory_ = true;
    return false;
  }

  std::string symbol_;
  std::string result_;
  bool finished_ = false;
  bool out_of_memory_ = false;
  std::jmp_buf give_up_{};
};

}  // namespace

std::string Demangle(const std::string& name) {
  const std::string_view symbol = WithoutStaticPrefix(name);
  if (!symbol.starts_with("_Z")) return std::string(symbol);
  std::string result = Demangler(symbol).Run();
  if (result.empty()) return name;
  return result;
}

}  // namespace mycudart
