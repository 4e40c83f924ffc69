// A contender as a process of its own. It answers each line "WORKLOAD SIZE" on its input with a
// number.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bench/workload.h"

extern "C" {
void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** handle);
void __cudaRegisterFunction(void** handle, const char* stub, const char*, const char* name, int,
                            void*, void*, void*, void*, int*);
}

namespace {

using mycudart::bench::kFailed;

// Registers copies of a fat binary as a compiler's constructors would. Like a program's own, each
// is mapped from a file, and takes no memory until it is read.
double Register(const char* path, size_t copies) {
  static constexpr std::array kKernels = {"empty", "multiply", "add", "scramble"};
  struct Binary {
    unsigned magic = 0x466243B1;
    unsigned version = 1;
    void* container = nullptr;
    void* objects = nullptr;
    std::array<char, kKernels.size()> stubs{};
  };
  static auto* const binaries = new Binary[copies];
  const int file = open(path, O_RDONLY);
  if (file < 0) return kFailed;
  const auto size = static_cast<size_t>(lseek(file, 0, SEEK_END));
  for (Binary& binary : std::span(binaries, copies)) {
    binary.container = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (binary.container == MAP_FAILED) return kFailed;
    void** handle = __cudaRegisterFatBinary(&binary);
    for (size_t i = 0; i < kKernels.size(); ++i) {
      __cudaRegisterFunction(handle, &binary.stubs[i], kKernels[i], kKernels[i], -1, nullptr,
                             nullptr, nullptr, nullptr, nullptr);
    }
    __cudaRegisterFatBinaryEnd(handle);
  }
  return 0;
}

// In bytes. getrusage would count the parent's, from before exec.
double PeakMemory() {
  std::array<char, 4096> status{};
  if (read(open("/proc/self/status", O_RDONLY), status.data(), status.size() - 1) < 0)
    return kFailed;
  const char* line = std::strstr(status.data(), "VmHWM:");
  return line != nullptr ? 1024 * std::strtod(line + std::strlen("VmHWM:"), nullptr) : kFailed;
}

double Answer(const char* request, size_t size, const char* fat_binary) {
  const std::string_view name = request;
  // Our runtime, or the shim.
  if (name == "is-ours")
    return (dlsym(RTLD_DEFAULT, "mycudartGetCount") ?: dlsym(RTLD_DEFAULT, "mycudartLayers3")) !=
                   nullptr
               ? 1
               : 0;
  if (name == "register") return Register(fat_binary, size);
  if (name == "peak-memory") return PeakMemory();
  if (name.starts_with("digest:")) {
    const bool played = Answer("clear", size, fat_binary) >= 0 &&
                        Answer(request + std::strlen("digest:"), size, fat_binary) >= 0;
    return played ? Answer("digest", size, fat_binary) : kFailed;
  }
  const mycudart::bench::Workload* workload = FindWorkload(request);
  return workload != nullptr ? workload->play({.bytes = size}) : kFailed;
}

}  // namespace

int main(int argc, char** argv) {
  std::array<char, 128> line{};
  while (argc == 2 && std::fgets(line.data(), line.size(), stdin) != nullptr) {
    char* size = std::strchr(line.data(), ' ');
    if (size == nullptr) return 2;
    *size++ = '\0';
    std::printf("%f\n", Answer(line.data(), std::strtoull(size, nullptr, 10), argv[1]));
    std::fflush(stdout);
  }
  return 0;
}
