#include "bench/bare.h"

#include <unistd.h>

#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "driver/functions.h"
#include "driver/mirror.h"
#include "errors/errors.h"

namespace mycudart::bench {
namespace {

constinit CUcontext context = nullptr;
constinit CUfunction empty = nullptr;
constinit CUfunction multiply = nullptr;
constinit CUkernel add = nullptr;

void Check(Status status) {
  if (!status.ok())
    throw std::runtime_error(Concat("the driver fails: ", ErrorText(status.code())));
}

double Time(int count, const auto& call) {
  return TimeEach(count, [&](int i) { return call(i).code(); });
}

Status Launch(CUstream stream, int step) {
  float* pointer = nullptr;
  void* arguments[] = {static_cast<void*>(&pointer), static_cast<void*>(&pointer), &step, &step};
  const CUlaunchConfig config{1, 1, 1, 32, 1, 1, 0, stream, nullptr, 0};
  return driver::cuLaunchKernelEx(&config, empty, arguments, nullptr);
}

double Launches(const Fixture& fixture) {
  return Time(kQueued, [&](int step) { return Launch(fixture.stream, step); });
}

double Copies(void* dst, const void* src, size_t bytes) {
  return Time(CopiesInTurn(bytes), [=](int) {
    RETURN_IF_ERROR(driver::cuMemcpy(Address(dst), Address(src), bytes));
    return driver::cuStreamSynchronize(nullptr);
  });
}

constexpr Workload kWorkloads[] = {
    {"chevrons-default", [](const Fixture&) { return Launches({}); }},
    {"chevrons", Launches},
    {"chevrons-in-turn",
     [](const Fixture& fixture) {
       return Time(kQueued, [&](int step) { return Launch(fixture.InTurn(step), step); });
     }},
    {"launch", Launches},
    {"threads",
     [](const Fixture& fixture) {
       return TimeEachOnThreads(
           fixture, [] { return driver::cuCtxSetCurrent(context).code(); },
           [](CUstream stream, int step) { return Launch(stream, step).code(); });
     }},
    {"get-device",
     [](const Fixture&) {
       return Time(kQuick, [](int device) { return driver::cuCtxGetDevice(&device); });
     }},
    {"set-device",
     [](const Fixture&) {
       return Time(kQuick, [](int) { return driver::cuCtxSetCurrent(context); });
     }},
    {"is-capturing",
     [](const Fixture& fixture) {
       CUstreamCaptureStatus status{};
       return Time(kQuick,
                   [&](int) { return driver::cuStreamIsCapturing(fixture.stream, &status); });
     }},
    {"set-attribute",
     [](const Fixture&) {
       return Time(kQuick, [](int i) {
         return driver::cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, i,
                                             add, 0);
       });
     }},
    {"occupancy",
     [](const Fixture&) {
       return Time(kQuick, [](int blocks) {
         return driver::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, multiply, 256,
                                                                             0, 0);
       });
     }},
    {"event-record",
     [](const Fixture& fixture) {
       return Time(kQueued,
                   [&](int) { return driver::cuEventRecord(fixture.event, fixture.stream); });
     }},
    {"event-query",
     [](const Fixture& fixture) {
       return Time(kQueued, [&](int) { return driver::cuEventQuery(fixture.event); });
     }},
    {"small-copy",
     [](const Fixture& fixture) {
       return Time(kQueued, [&](int) {
         return driver::cuMemcpyHtoDAsync(Address(fixture.device), fixture.pinned, fixture.bytes,
                                          fixture.stream);
       });
     }},
    {"memset",
     [](const Fixture& fixture) {
       return Time(kQueued, [&](int) {
         return driver::cuMemsetD8Async(Address(fixture.device), 0, fixture.bytes, fixture.stream);
       });
     }},
    {"malloc",
     [](const Fixture& fixture) {
       return Time(kQueued, [&](int) {
         CUdeviceptr memory = 0;
         RETURN_IF_ERROR(driver::cuMemAlloc(&memory, fixture.bytes));
         return driver::cuMemFree(memory);
       });
     }},
    {"graph",
     [](const Fixture& fixture) {
       return Time(kQueued,
                   [&](int) { return driver::cuGraphLaunch(fixture.graph, fixture.stream); });
     }},
    {"to-device",
     [](const Fixture& fixture) {
       return Copies(fixture.device, fixture.pageable, fixture.bytes);
     }},
    {"from-device",
     [](const Fixture& fixture) {
       return Copies(fixture.pageable, fixture.device, fixture.bytes);
     }},
};

void LoadKernels(const std::filesystem::path& fat_binary) {
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  Check(driver::cuLibraryLoadFromFile(&library, fat_binary.c_str(), nullptr, nullptr, 0, nullptr,
                                      nullptr, 0));
  Check(driver::cuLibraryGetKernel(&add, library, "add"));
  Check(driver::cuLibraryGetModule(&module, library));
  Check(driver::cuModuleGetFunction(&empty, module, "empty"));
  Check(driver::cuModuleGetFunction(&multiply, module, "multiply"));
}

CUgraphExec CaptureGraph(CUstream stream) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  Check(driver::cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  Check(Launch(stream, 0));
  Check(driver::cuStreamEndCapture(stream, &graph));
  Check(driver::cuGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

}  // namespace

Bare::Bare(const std::filesystem::path& fat_binary) {
  std::string why;
  if (!driver::Load(&why).ok()) throw std::runtime_error("the benchmark needs a GPU: " + why);
  Check(driver::cuDevicePrimaryCtxRetain(&context, 0));
  Check(driver::cuCtxSetCurrent(context));
  LoadKernels(fat_binary);
  Check(driver::cuStreamCreate(&fixture_.stream, CU_STREAM_NON_BLOCKING));
  for (CUstream& stream : fixture_.streams)
    Check(driver::cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  Check(driver::cuEventCreate(&fixture_.event, CU_EVENT_DISABLE_TIMING));
  Check(driver::cuMemHostAlloc(&fixture_.pinned, 4096, 0));
  fixture_.graph = CaptureGraph(fixture_.stream);
}

std::string Bare::Card() const {
  std::array<char, 256> name{};
  Check(driver::cuDeviceGetName(name.data(), name.size(), 0));
  return name.data();
}

const Fixture* Bare::FixtureFor(size_t bytes) {
  if (bytes > pageable_.size()) {
    pageable_ = std::vector<char>();
    Check(driver::cuMemFree(Address(std::exchange(fixture_.device, nullptr))));
    const auto installed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    if (bytes > installed / 4 ||
        !driver::cuMemAlloc(Mirror<CUdeviceptr>(&fixture_.device), bytes).ok())
      return nullptr;
    pageable_.assign(bytes, 1);
    fixture_.pageable = pageable_.data();
  }
  fixture_.bytes = bytes;
  return &fixture_;
}

void Bare::Drain() const { Check(driver::cuCtxSynchronize()); }

const Workload* Bare::Find(std::string_view name) { return FindIn(kWorkloads, name); }

}  // namespace mycudart::bench
