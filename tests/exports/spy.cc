#include "exports/spy.h"

#include <dlfcn.h>

#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "cpu/driver/control.h"
#include "support/fixtures.h"

namespace mycudart::test {
namespace {

template <size_t>
using WordAt = Word;

template <typename Indices = std::make_index_sequence<Arguments().size()>>
struct Signature;

template <size_t... i>
struct Signature<std::index_sequence<i...>> {
  // On x86-64, a function with fewer integer parameters can be called through this type.
  static int Call(void* function, const Arguments& words) {
    return reinterpret_cast<int (*)(WordAt<i>...)>(function)(words[i]...);
  }
  template <size_t slot>
  static int Thunk(WordAt<i>... words);
};

// A driver function that the runtime has asked for.
struct Slot {
  std::string name;
  int version;
  bool per_thread;
  void* own;
};

struct Expectation {
  std::string function;
  bool per_thread;
  const std::vector<Expected>& arguments;
  CUresult result;
  int calls = 0;
};

struct Spy {
  std::vector<Slot> slots;
  std::map<std::string, std::function<void(const Arguments&)>> stubs;
  std::set<std::string> called;
  Expectation* expectation = nullptr;
  CUstream own_stream = nullptr;
  CUstream meant = nullptr;
  Arguments last{};
} spy;

bool IsQuestion(const std::string& function) {
  static const std::regex kQuestions(
      "Get|IsCapturing|Load|Current|CtxFrom|PrimaryCtxRe(tain|lease)");
  return std::regex_search(function, kQuestions);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a call may add slots, and move this one.
int OnDriverCall(const Slot slot, const Arguments& words) {
  Expectation* expectation = spy.expectation;
  if (expectation != nullptr &&
      (expectation->function == slot.name ||
       expectation->function == slot.name + "_v" + std::to_string(slot.version))) {
    ++expectation->calls;
    spy.last = words;
    EXPECT_EQ(slot.per_thread, expectation->per_thread);
    for (size_t i = 0; i < expectation->arguments.size(); ++i) {
      SCOPED_TRACE("argument " + std::to_string(i) + " of " + slot.name);
      if (expectation->arguments[i].check) expectation->arguments[i].check(words[i]);
    }
    return expectation->result;
  }
  EXPECT_TRUE(expectation == nullptr || IsQuestion(slot.name)) << "It also calls " << slot.name;
  if (spy.stubs.contains(slot.name)) {
    spy.stubs[slot.name](words);
    return CUDA_SUCCESS;
  }
  EXPECT_NE(slot.own, nullptr) << "The dry-run driver lacks " << slot.name;
  return slot.own != nullptr ? Signature<>::Call(slot.own, words) : CUDA_ERROR_NOT_SUPPORTED;
}

template <size_t... i>
template <size_t slot>
int Signature<std::index_sequence<i...>>::Thunk(WordAt<i>... words) {
  return OnDriverCall(spy.slots[slot], {words...});
}

void* OnLookUp(const char* name, int version, cuuint64_t flags, void* own) {
  static const auto thunks = []<size_t... slot>(std::index_sequence<slot...>) {
    return std::array{reinterpret_cast<void*>(&Signature<>::Thunk<slot>)...};
  }(std::make_index_sequence<450>());
  spy.slots.push_back({name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, own});
  return thunks.at(spy.slots.size() - 1);
}

void ExpectOneCall(const std::string& name, const Caller& call, cudaStream_t given, CUstream meant,
                   Expectation expectation) {
  SCOPED_TRACE(name + (given != nullptr ? "" : " on stream 0"));
  spy.meant = meant;
  // Success comes last, so that a test can look at what it has written.
  for (const CUresult result : {CUDA_ERROR_NOT_PERMITTED, CUDA_SUCCESS}) {
    expectation.result = result;
    expectation.calls = 0;
    spy.expectation = &expectation;
    const cudaError_t error = call(Export(name), given);
    spy.expectation = nullptr;
    EXPECT_EQ(expectation.calls, 1) << "calls of " << expectation.function;
    EXPECT_EQ(static_cast<int>(error), result);
    EXPECT_EQ(static_cast<int>(cudaGetLastError()), result);
  }
}

bool IsExported(const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()) != nullptr; }

class Coverage : public testing::Environment {
  void SetUp() override {
    setenv("MYCUDART_DRYRUN_GPUS", "90,90,90,90", 1);
    setenv("MYCUDART_LOG", "off", 1);
    standin::SetLookUpHook(OnLookUp);
    TheMachine();
    ASSERT_EQ(cudaStreamCreate(&spy.own_stream), cudaSuccess);
  }

  void TearDown() override {
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    if (all.test_to_run_count() != all.total_test_count()) return;
    Dl_info runtime{};
    dladdr(dlsym(RTLD_DEFAULT, "cudaFree"), &runtime);
    std::istringstream lines(
        Execute({"nm", "-D", "--defined-only", "--format=just-symbols", runtime.dli_fname}).out);
    std::set<std::string> exports;
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("libcudart.so")) exports.insert(line.substr(0, line.find('@')));
    }
    exports.erase("__gmon_start__");  // The C library has called that.
    EXPECT_THAT(spy.called, testing::ContainerEq(exports));
    std::cout << spy.called.size() << " of " << exports.size() << " exports were called.\n";
  }
};

[[maybe_unused]] const testing::Environment* const kCoverage =
    testing::AddGlobalTestEnvironment(new Coverage);

}  // namespace

const Expected kStream = [] {
  Expected expected;
  expected.check = [](Word word) { EXPECT_EQ(reinterpret_cast<CUstream>(word), StreamMeant()); };
  return expected;
}();

CUstream StreamMeant() { return spy.meant; }

const Machine& TheMachine() {
  static const Machine& machine = [] {
    auto* m = new Machine{Registered(Fixture("variables"), {.variables = {"counter"}})};
    // The test's own retains keep the contexts, whatever the runtime releases.
    EXPECT_EQ(cudaSetDevice(0), cudaSuccess);
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&m->context, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&m->peer, 1), CUDA_SUCCESS);
    EXPECT_EQ(cudaGetKernel(&m->kernel, m->binary.stub()), cudaSuccess);
    EXPECT_EQ(cudaGetFuncBySymbol(&m->function, m->binary.stub()), cudaSuccess);
    EXPECT_EQ(cudaGetSymbolAddress(reinterpret_cast<void**>(&m->counter), m->binary["counter"]),
              cudaSuccess);
    return std::cref(*m);
  }();
  return machine;
}

void* Scratch(int number) {
  alignas(64) static std::array<std::array<char, 1024>, 32> blocks;
  blocks.at(number) = {};
  return &blocks.at(number);
}

void* Export(const std::string& name) {
  spy.called.insert(name);
  return dlsym(RTLD_DEFAULT, name.c_str());
}

void Stub(const std::string& function, std::function<void(const Arguments&)> answer) {
  spy.stubs[function] = std::move(answer);
}

SpyAbsent::SpyAbsent() { standin::SetLookUpHook(nullptr); }

SpyAbsent::~SpyAbsent() { standin::SetLookUpHook(OnLookUp); }

const Arguments& LastArguments() { return spy.last; }

void ExpectCalls(const std::string& name, const Caller& call, const std::string& function,
                 const std::vector<Expected>& expected) {
  const Expectation legacy{function, /*per_thread=*/false, expected, CUDA_SUCCESS};
  ExpectOneCall(name, call, spy.own_stream, spy.own_stream, legacy);
  ExpectOneCall(name, call, nullptr, nullptr, legacy);
  if (const std::string twin = name + "_ptsz"; IsExported(twin)) {
    ExpectOneCall(twin, call, spy.own_stream, spy.own_stream, legacy);
    ExpectOneCall(twin, call, cudaStreamLegacy, CU_STREAM_LEGACY, legacy);
    ExpectOneCall(twin, call, nullptr, CU_STREAM_PER_THREAD, legacy);
  }
  if (const std::string twin = name + "_ptds"; IsExported(twin))
    ExpectOneCall(twin, call, nullptr, nullptr, {function, true, expected, CUDA_SUCCESS});
}

void ExpectForwards(const std::string& name, const std::vector<Parameter>& parameters,
                    const std::string& function, const std::vector<Expected>& appended) {
  Arguments words{};
  std::vector<Expected> expected;
  for (const auto [size, is_pointer, is_stream] : parameters) {
    const int number = static_cast<int>(expected.size());
    const Word word = words[number] = is_pointer             ? Fake<Word>(number)
                                      : size == sizeof(Word) ? (Word{7} << 32) + number
                                                             : 11 + number;
    expected.push_back(is_stream              ? kStream
                       : size == sizeof(Word) ? Expected(word)
                                              : Expected(static_cast<uint32_t>(word)));
  }
  expected.insert(expected.end(), appended.begin(), appended.end());
  const auto call = [&](void* address, cudaStream_t stream) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].is_stream) words[i] = reinterpret_cast<Word>(stream);
    }
    return static_cast<cudaError_t>(Signature<>::Call(address, words));
  };
  ExpectCalls(name, call, function, expected);
}

}  // namespace mycudart::test
