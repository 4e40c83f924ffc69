// Copies and memsets. One is queued only if its range is sure to be accepted.
#include "layers/memory.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

const char* NameOf(const LinearCopy& copy) {
  switch (copy.kind) {
    case cudaMemcpyHostToDevice:
      return copy.is_async ? "cuMemcpyHtoDAsync" : "cuMemcpyHtoD";
    case cudaMemcpyDeviceToHost:
      return copy.is_async ? "cuMemcpyDtoHAsync" : "cuMemcpyDtoH";
    case cudaMemcpyDeviceToDevice:
      return "cuMemcpyDtoDAsync";
    default:
      return copy.is_async ? "cuMemcpyAsync" : "cuMemcpy";
  }
}

enum class Queueing : uint8_t {
  kNever,  // The driver may finish it before it returns, as one to pageable memory, or refuse it.
  kAsItIs,
  kWithSnapshot,  // Of its source, which is pageable.
};

Queueing HowToQueue(const LinearCopy& copy, CUcontext context) {
  const Memory dst(copy.dst);
  if (!dst.Allows(Access::kWrite, copy.count, context)) return Queueing::kNever;
  const Memory src(copy.src);
  const cudaMemcpyKind kind = !src.IsOnDevice()  ? cudaMemcpyHostToDevice
                              : dst.IsOnDevice() ? cudaMemcpyDeviceToDevice
                                                 : cudaMemcpyDeviceToHost;
  if (copy.kind != cudaMemcpyDefault && copy.kind != kind) return Queueing::kNever;
  if (!src.IsOnDevice() && !dst.IsOnDevice()) return Queueing::kNever;
  if (src.Allows(Access::kRead, copy.count, context)) return Queueing::kAsItIs;
  const bool is_small = copy.count <= kMostCommandBytes;
  return is_small && src.IsPageableFor(copy.count) ? Queueing::kWithSnapshot : Queueing::kNever;
}

bool TryToQueueCopy(const auto& call, const LinearCopy& copy) {
  Queueing how = Queueing::kNever;
  const auto is_valid = [&](const Target& target) {
    how = HowToQueue(copy, target.context);
    return how != Queueing::kNever;
  };
  const auto upload = [copy](const char* snapshot) {
    return below(driver::cuMemcpyHtoDAsync, Address(copy.dst), snapshot, copy.count, copy.stream);
  };
  const auto fill = [&](Command& command, Position /*position*/) {
    if (how == Queueing::kWithSnapshot) {
      command.SetCall(NameOf(copy), upload, {static_cast<const char*>(copy.src), copy.count});
    } else {
      command.SetCall(NameOf(copy), call);
    }
    return Admission::kQueued;
  };
  return copy.is_async && copy.count != 0 && TryToQueue(copy.stream, is_valid, fill);
}

// On a default stream, a copy that involves another device may come after that device's work too.
Wait::Extent ExtentOf(CUstream stream, const void* dst, const void* src) {
  if (DeviceCount() == 1 || !IsDefaultStream(stream) || TheQueue().empty()) return Wait::kInOrder;
  const auto is_elsewhere = [device = DeviceOf(stream)](const Memory& end) {
    return end.IsOnDevice() && end.device() != device;
  };
  return is_elsewhere(Memory(dst)) || is_elsewhere(Memory(src)) ? Wait::kAll : Wait::kInOrder;
}

CUresult QueueOrCopy(const auto& call, const LinearCopy& copy) {
  if (TryToQueueCopy(call, copy)) return CUDA_SUCCESS;
  TheQueue().WaitFor({NameOf(copy), ExtentOf(copy.stream, copy.dst, copy.src), copy.stream});
  const bool may_read_results =
      copy.kind == cudaMemcpyDeviceToHost || copy.kind == cudaMemcpyDefault;
  return may_read_results ? WithQueuedFailure(call()) : call();
}

template <typename Function>
void WrapMemset(Function legacy, auto per_thread) {
  WrapTwins<kQueueLayer>(
      legacy, per_thread,
      [](auto next, auto meant, CUdeviceptr dst, auto value, size_t count, CUstream stream) {
        const auto is_valid = [&](const Target& target) {
          const Memory memory(Pointer(dst));
          return count != 0 && count <= SIZE_MAX / sizeof value && dst % sizeof value == 0 &&
                 memory.IsOnDevice() &&
                 memory.Allows(Access::kWrite, count * sizeof value, target.context);
        };
        return QueueOrCall(Function::kName, meant(stream), is_valid,
                           [=] { return next(dst, value, count, stream); });
      });
}

}  // namespace

void WrapCopies() {
  WrapLinearCopies<kQueueLayer>(
      [](const auto& call, const LinearCopy& copy) { return QueueOrCopy(call, copy); });
  WrapTwins<kQueueLayer>(
      driver::cuMemcpyDtoDAsync, driver::cuMemcpyDtoDAsync_ptsz,
      [](auto next, auto meant, CUdeviceptr dst, CUdeviceptr src, size_t count, CUstream stream) {
        return QueueOrCopy([=] { return next(dst, src, count, stream); },
                           {Pointer(dst), Pointer(src), count, cudaMemcpyDeviceToDevice,
                            meant(stream), /*is_async=*/true});
      });
  WrapShapedCopies<kQueueLayer>([](const auto& call, const ShapedCopy& copy) {
    const Wait::Extent extent =
        ExtentOf(copy.stream, Pointer(copy.dstDevice), Pointer(copy.srcDevice));
    TheQueue().WaitFor({"2D and 3D copies", extent, copy.stream});
    return WithQueuedFailure(call());
  });
  WrapMemset(driver::cuMemsetD8Async, driver::cuMemsetD8Async_ptsz);
  WrapMemset(driver::cuMemsetD16Async, driver::cuMemsetD16Async_ptsz);
  WrapMemset(driver::cuMemsetD32Async, driver::cuMemsetD32Async_ptsz);
}

}  // namespace mycudart::layers::queue
