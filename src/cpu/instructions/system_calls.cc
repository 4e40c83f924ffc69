#include "cpu/instructions/system_calls.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/standard_error.h"
#include "symbols/demangle.h"

namespace mycudart::cpu {
namespace {

// One thread in a call.
class Caller {
 public:
  Caller(Warp& warp, unsigned lane, const CallSite& site) : warp_(warp), lane_(lane), site_(site) {}

  uint64_t Argument(size_t index) const {
    uint64_t bits = 0;
    const StackArea& area = site_.arguments[index];
    std::memcpy(&bits, Stack(area), std::min<size_t>(area.size, sizeof bits));
    return bits;
  }

  void SetResult(uint64_t bits) const {
    for (const StackArea& area : site_.results)
      std::memcpy(Stack(area), &bits, std::min<size_t>(area.size, sizeof bits));
  }

  template <typename T>
  T Read(uint64_t address) const {
    return *reinterpret_cast<const T*>(Locate(warp_, {.bytes = sizeof(T)}, address, lane_));
  }

  std::string ReadString(uint64_t address, size_t most = SIZE_MAX) const {
    std::string text;
    while (text.size() < most) {
      const char c = Read<char>(address + text.size());
      if (c == '\0') break;
      text += c;
    }
    return text;
  }

  Services& services() const { return *warp_.block().launch().services; }
  const Warp& warp() const { return warp_; }
  unsigned lane() const { return lane_; }

 private:
  std::byte* Stack(const StackArea& area) const {
    return warp_.Stack(lane_) + warp_.frame_start() + area.offset;
  }

  Warp& warp_;
  unsigned lane_;
  const CallSite& site_;
};

// The host's printf formats one conversion at a time, as it does for a GPU.
class Formatter {
 public:
  explicit Formatter(const Caller& caller) : caller_(caller), next_(caller.Argument(1)) {}

  std::string Format(std::string_view format) {
    for (size_t start; (start = format.find('%')) != std::string_view::npos;) {
      text_ += format.substr(0, start);
      const size_t end = format.find_first_not_of("#0- +123456789.*hlLzjt", start + 1);
      if (end == std::string_view::npos) return text_ += format.substr(start);
      Convert(format.substr(start, end + 1 - start));
      format.remove_prefix(end + 1);
    }
    return text_ += format;
  }
  int arguments() const { return arguments_; }

 private:
  static constexpr int kWidest = 1 << 20;

  template <typename T>
  T Take() {
    ++arguments_;
    next_ = (next_ + sizeof(T) - 1) & -sizeof(T);
    return caller_.Read<T>(std::exchange(next_, next_ + sizeof(T)));
  }

  void Append(const std::string& conversion, auto value) {
    const int size = std::snprintf(nullptr, 0, conversion.c_str(), value);
    if (size <= 0 || size > kWidest) return;
    text_.resize(text_.size() + size);
    std::snprintf(&*text_.end() - size, size + 1, conversion.c_str(), value);
  }

  void Convert(std::string_view conversion) {
    const char kind = conversion.back();
    const auto is_one_of = [&](std::string_view kinds) { return kinds.find(kind) != kinds.npos; };
    if (!is_one_of("cdiouxXpeEfFgGaAs")) {
      text_ += kind == '%' ? "%" : conversion;
      return;
    }
    std::string start;  // Without the size, which is given anew for what is passed.
    for (const char c : conversion.substr(0, conversion.find_first_of("hlLzjt"))) {
      if (c != kind) start += c == '*' ? std::to_string(Take<int32_t>()) : std::string(1, c);
    }
    if (is_one_of("eEfFgGaA")) return Append(start + kind, Take<double>());
    if (kind == 'p') return Append(start + kind, Take<const void*>());
    if (kind == 's') {
      const size_t dot = start.find('.');
      const size_t most = dot != start.npos ? std::strtoul(&start[dot + 1], nullptr, 10) : SIZE_MAX;
      const auto address = Take<uint64_t>();
      return Append(start + kind,
                    address != 0 ? caller_.ReadString(address, most).c_str() : "(null)");
    }
    if (kind != 'c' && conversion.find_first_of("lLzjt") != conversion.npos)
      return Append(start + "ll" + kind, Take<long long>());
    start.append(kind == 'c' ? 0 : std::min<size_t>(std::ranges::count(conversion, 'h'), 2), 'h');
    Append(start + kind, Take<int32_t>());
  }

  const Caller& caller_;
  uint64_t next_;
  std::string text_;
  int arguments_ = 0;
};

void Print(const Caller& caller) {
  if (caller.Argument(0) == 0) return caller.SetResult(-1);
  Formatter formatter(caller);
  caller.services().console.Print(formatter.Format(caller.ReadString(caller.Argument(0))));
  caller.SetResult(formatter.arguments());
}

// In the words of NVIDIA's driver.
void ReportAssertion(const Caller& caller) {
  const Warp& warp = caller.warp();
  const ptx::Extent& block = warp.block().index();
  const auto thread = [&](unsigned axis) { return warp.thread_index(axis)[caller.lane()]; };
  const auto text = [&](size_t index) { return caller.ReadString(caller.Argument(index)); };
  WriteToStderr(Concat(text(1), ":", caller.Argument(2), ": ", text(3), ": block: [", block[0], ",",
                       block[1], ",", block[2], "], thread: [", thread(0), ",", thread(1), ",",
                       thread(2), "] Assertion `", text(0), "` failed.\n"));
}

void AllocateOnHeap(const Caller& caller) {
  caller.SetResult(caller.services().heap.Allocate(caller.Argument(0), 16));
}

void AllocateAligned(const Caller& caller) {
  const uint64_t alignment = caller.Argument(1);
  const bool is_possible = std::has_single_bit(alignment) && alignment <= 1 << 20;
  caller.SetResult(is_possible ? caller.services().heap.Allocate(caller.Argument(0), alignment)
                               : 0);
}

void FreeOnHeap(const Caller& caller) {
  const uint64_t address = caller.Argument(0);
  if (address == 0 || caller.services().heap.Free(address)) return;
  throw Fault(CUDA_ERROR_LAUNCH_FAILED,
              Concat("free was given ", DescribeAddress(address),
                     ", which malloc did not return, or which is free already"),
              caller.lane());
}

struct SystemCall {
  std::string_view name;
  size_t arguments;
  void (*run)(const Caller&);
};

constexpr SystemCall kSystemCalls[] = {{"vprintf", 2, Print},
                                       {"__assertfail", 5, ReportAssertion},
                                       {"malloc", 1, AllocateOnHeap},
                                       {"__cuda_syscall_aligned_malloc", 2, AllocateAligned},
                                       {"free", 1, FreeOnHeap}};

}  // namespace

void TranslateSystemCall(Form& form, std::string_view name, const CallSite& site) {
  const SystemCall* call = std::ranges::find(kSystemCalls, name, &SystemCall::name);
  if (call == std::end(kSystemCalls))
    form.Refuse(
        Concat("the function ", Demangle(std::string(name)), ", which no PTX here defines"));
  if (site.arguments.size() != call->arguments) form.Fail("has the wrong number of arguments");
  form.Emit([=](Warp& warp) {
    for (const unsigned lane : LanesIn(warp.active())) call->run(Caller(warp, lane, site));
    if (call->run == ReportAssertion) throw Fault(CUDA_ERROR_ASSERT, "an assertion failed");
  });
}

}  // namespace mycudart::cpu
