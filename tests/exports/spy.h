// Calls each export of the runtime, and checks the driver call that it makes. A spy stands in front
// of every function of the dry-run driver, also of those that it lacks, and sees the arguments as
// machine words. So these tests know nothing of how the runtime is put together.
//
// The suite runs as one process, which fails at its end if any export was never called.
#pragma once
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "support/registered.h"
#include "versions/names.h"

namespace mycudart::test {

using Word = uint64_t;
using Arguments = std::array<Word, 16>;  // Six from registers, and then the stack.

// What one argument of a driver call has to be.
struct Expected {
  // NOLINTBEGIN(bugprone-sizeof-expression): a pointer is a value like any other here.
  template <typename T>
  Expected(T value) {
    static_assert(sizeof value <= sizeof(Word));
    check = [value](Word word) {
      T seen;
      std::memcpy(static_cast<void*>(&seen), &word, sizeof value);
      EXPECT_EQ(std::memcmp(&seen, &value, sizeof value), 0) << "It is 0x" << std::hex << word;
    };
  }
  // NOLINTEND(bugprone-sizeof-expression)
  Expected(std::nullptr_t) : Expected(Word{0}) {}
  Expected() = default;
  std::function<void(Word)> check;
};

// An argument that points to a T, which `look` checks or fills in.
template <typename T>
Expected PointsTo(const std::function<void(T&)>& look) {
  Expected expected;
  expected.check = [look](Word word) { look(*reinterpret_cast<T*>(word)); };
  return expected;
}

template <typename T>
Expected Returns(T value) {
  return PointsTo<T>([value](T& output) { output = value; });
}

inline const Expected kAny;
extern const Expected kStream;  // As StreamMeant.

// The stream that the call in progress means: the one that it was given or, for a per-thread twin
// that was given none, CU_STREAM_PER_THREAD.
CUstream StreamMeant();

// What the tests share. Device 0 is current.
struct Machine {
  Registered binary;  // With the kernel "probe" and the variable "counter".
  CUcontext context = nullptr;
  CUcontext peer = nullptr;  // Device 1's.
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  char* counter = nullptr;
};
const Machine& TheMachine();

// Zeroed memory at a different address for each number, to serve as any handle or pointer.
void* Scratch(int number);
template <typename T>
T Fake(int number) {
  return reinterpret_cast<T>(Scratch(number));
}

// The export's address. Asking counts as calling it.
void* Export(const std::string& name);

// Has `answer` stand in for a driver function from now on.
void Stub(const std::string& function, std::function<void(const Arguments&)> answer);

// While one exists, the functions that are looked up are not watched.
struct SpyAbsent {
  SpyAbsent();
  ~SpyAbsent();
};

// The arguments of the last driver call that was checked.
const Arguments& LastArguments();

// Checks that the export makes that one driver call, apart from questions, and passes on its error.
// Does the same for its per-thread twin, if it has one. `function` may end in a version: "_v8000".
using Caller = std::function<cudaError_t(void* address, cudaStream_t stream)>;
void ExpectCalls(const std::string& name, const Caller& call, const std::string& function,
                 const std::vector<Expected>& expected);

struct Parameter {
  size_t size;
  bool is_pointer;
  bool is_stream;
};
void ExpectForwards(const std::string& name, const std::vector<Parameter>& parameters,
                    const std::string& function, const std::vector<Expected>& appended);

template <typename... Types>
std::vector<Parameter> ParametersOf(cudaError_t (*)(Types...)) {
  static_assert(((sizeof(Types) <= sizeof(Word)) && ...));
  return {{sizeof(Types), std::is_pointer_v<Types>, std::is_same_v<Types, cudaStream_t>}...};
}

}  // namespace mycudart::test

#define SPY_TEXT(name) #name

// An export, for a test that does its own checking.
#define EXPORT(name) reinterpret_cast<decltype(&(name))>(Export(SPY_TEXT(name)))

// name(arguments) calls function(...). The arguments may use `stream`.
#define CALLS(name, arguments, function, ...)                                 \
  ExpectCalls(SPY_TEXT(name),                                                 \
              [&](void* exported, [[maybe_unused]] cudaStream_t stream) {     \
                return reinterpret_cast<decltype(&name)>(exported) arguments; \
              },                                                              \
              #function, {__VA_ARGS__})

// Whatever its arguments, name calls function with the same ones, followed by any that are given.
#define FORWARDS(name, function, ...) \
  ExpectForwards(SPY_TEXT(name), ParametersOf(decltype(&name){}), #function, {__VA_ARGS__})
