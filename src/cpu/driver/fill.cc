// cuMemset in all its forms.
#include "cpu/checks/transfers.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/memory.h"

namespace mycudart::standin {
namespace {

template <typename T>
CUresult Fill(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height,
              std::optional<CUstream> handle = std::nullopt,
              const char* name = __builtin_FUNCTION()) {
  NodeParameters node(CU_GRAPH_NODE_TYPE_MEMSET);
  node.memset = {to, pitch, value, sizeof(T), width, height, nullptr};
  return CallOnStream(
      handle.value_or(nullptr),
      [&](Stream& stream) {
        if (width == 0 || height == 0) return CUDA_SUCCESS;
        RETURN_IF_FAILED(Enqueue(stream, node));
        // Without a stream, the caller waits if it can see the memory.
        if (!handle && Holder(to)->kind != MemoryKind::kDevice)
          Await({stream.last}, stream.context);
        return CUDA_SUCCESS;
      },
      name);
}

}  // namespace

CUresult PrepareSet(Operation& operation) {
  const auto& set = operation.parameters.memset;
  const size_t size = set.elementSize;
  if ((size != 1 && size != 2 && size != 4) || set.width == 0 || set.height == 0)
    return CUDA_ERROR_INVALID_VALUE;
  using Wide = unsigned __int128;
  const Wide row = Wide{set.width} * size;
  const Wide bytes = Wide{set.pitch} * (set.height - 1) + row;
  const std::optional<Span> span = bytes <= SIZE_MAX ? FindSpan(set.dst, bytes) : std::nullopt;
  if (!span || span->IsPageable() || !span->is_writable || set.dst % size != 0 ||
      (set.height > 1 && (set.pitch < row || set.pitch % size != 0))) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const Work work = [set, span = *span] {
    for (size_t y = 0; y < set.height; ++y) {
      cpu::checks::CheckFill(span.shadow.get(), span.host + y * set.pitch,
                             set.width * set.elementSize);
      const auto fill = [&]<typename T>(T value) {
        std::fill_n(reinterpret_cast<T*>(span.host + y * set.pitch), set.width, value);
      };
      if (set.elementSize == 1) fill(static_cast<uint8_t>(set.value));
      if (set.elementSize == 2) fill(static_cast<uint16_t>(set.value));
      if (set.elementSize == 4) fill(set.value);
    }
    return CUDA_SUCCESS;
  };
  operation.start = [work](Stream& stream) { Submit(stream, work); };
  return CUDA_SUCCESS;
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuMemsetD8(CUdeviceptr to, uint8_t value, size_t count) {
  return Fill(to, 0, value, count, 1);
}
CUresult cuMemsetD16(CUdeviceptr to, uint16_t value, size_t count) {
  return Fill(to, 0, value, count, 1);
}
CUresult cuMemsetD32(CUdeviceptr to, uint32_t value, size_t count) {
  return Fill(to, 0, value, count, 1);
}
CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream) {
  return Fill(to, 0, value, count, 1, stream);
}
CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height) {
  return Fill(to, pitch, value, width, height);
}
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height,
                           CUstream stream) {
  return Fill(to, pitch, value, width, height, stream);
}
CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream) {
  return Fill(to, 0, value, count, 1, stream);
}
CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height) {
  return Fill(to, pitch, value, width, height);
}
CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t width,
                            size_t height, CUstream stream) {
  return Fill(to, pitch, value, width, height, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream) {
  return Fill(to, 0, value, count, 1, stream);
}
CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height) {
  return Fill(to, pitch, value, width, height);
}
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t width,
                            size_t height, CUstream stream) {
  return Fill(to, pitch, value, width, height, stream);
}
