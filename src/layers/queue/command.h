// A driver call that is yet to be made, with copies of its arguments.
#pragma once
#include <array>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <vector>

#include "image/kernel_info.h"
#include "layers/chain.h"

namespace mycudart::layers::queue {

inline constexpr Layer kQueueLayer = Layer::kQueue;
inline constexpr Below below(kQueueLayer);

struct Target {
  CUstream stream = nullptr;  // Null for the legacy stream.
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  bool operator==(const Target&) const = default;
};

// A kernel's function in one context, with one set of launch attributes.
struct Launchable {
  uint64_t id = 0;  // No other has had it.
  const char* name = nullptr;
  CUfunction handle = nullptr;  // As the program has it, which may be a CUkernel.
  CUfunction function = nullptr;
  std::vector<image::Parameter> parameters;
  size_t parameter_bytes = 0;
  std::vector<CUlaunchAttribute> attributes;
  mutable bool suits_graphs = false;  // The worker clears it, once it has looked at the code.
};

struct Shape {
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
  unsigned buffer_bytes = 0;  // If the arguments came as one buffer, in the launch's `extra`.
  bool operator==(const Shape&) const = default;
};

// Which bounds the queue's memory. It is also the most that a kernel's parameters can take.
inline constexpr size_t kMostCommandBytes = 32 << 10;

struct alignas(64) Command {
  // Makes this a call that is no launch: of `call`, which may take a copy of `data`.
  template <typename Call>
    requires std::is_trivially_copyable_v<Call>
  void SetCall(const char* function, const Call& call, std::string_view data = {}) {
    kernel = nullptr;
    name = function;
    bytes.resize(sizeof call + data.size());
    new (bytes.data()) Call(call);
    data.copy(bytes.data() + sizeof call, data.size());
    run = [](const char* stored) -> Status {
      const Call& kept = *reinterpret_cast<const Call*>(stored);
      if constexpr (std::is_invocable_v<Call>) {
        return kept();
      } else {
        return kept(stored + sizeof(Call));
      }
    };
  }

  Target target;
  const Launchable* kernel = nullptr;  // Null unless this is a launch.
  Shape shape;
  std::vector<char> bytes;  // The launch's arguments, or else the call.
  const char* name = nullptr;
  Status (*run)(const char* bytes) = nullptr;
};

// Puts a queued launch back into the driver's forms. Each result is valid until the next.
class Unpacker {
 public:
  static constexpr size_t kMostParameters = 1024;

  CUDA_KERNEL_NODE_PARAMS Node(Command& launch) {
    const auto& [grid, block, shared_bytes, buffer_bytes] = launch.shape;
    CUDA_KERNEL_NODE_PARAMS node{launch.kernel->function,
                                 grid[0],
                                 grid[1],
                                 grid[2],
                                 block[0],
                                 block[1],
                                 block[2],
                                 shared_bytes,
                                 nullptr,
                                 nullptr,
                                 nullptr,
                                 nullptr};
    if (buffer_bytes != 0) {
      size_ = buffer_bytes;
      extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch.bytes.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                &size_, CU_LAUNCH_PARAM_END};
      node.extra = extra_.data();
    } else {
      void** pointer = node.kernelParams = pointers_.data();
      for (const image::Parameter& parameter : launch.kernel->parameters)
        *pointer++ = launch.bytes.data() + parameter.offset;
    }
    return node;
  }

  static CUlaunchConfig Config(const Command& launch) {
    const auto& [grid, block, shared_bytes, buffer_bytes] = launch.shape;
    const std::vector<CUlaunchAttribute>& attributes = launch.kernel->attributes;
    return {grid[0],
            grid[1],
            grid[2],
            block[0],
            block[1],
            block[2],
            shared_bytes,
            launch.target.stream,
            const_cast<CUlaunchAttribute*>(attributes.data()),
            static_cast<unsigned>(attributes.size())};
  }

 private:
  std::array<void*, kMostParameters> pointers_{};
  std::array<void*, 5> extra_{};
  size_t size_ = 0;
};

}  // namespace mycudart::layers::queue
