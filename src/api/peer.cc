// Peer device memory access, and copies between devices. A peer is a device's primary context.
#include "runtime/device.h"
#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaDevP2PAttrCudaArrayAccessSupported,
                   CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED));

Status CopyPeer(auto copy, void* dst, int dst_device, const void* src, int src_device, size_t count,
                auto... stream) {
  if (count == 0) return cudaSuccess;
  CUcontext to = nullptr;
  CUcontext from = nullptr;
  RETURN_IF_ERROR(RetainPrimaryContext(dst_device, &to));
  RETURN_IF_ERROR(RetainPrimaryContext(src_device, &from));
  return copy(Address(dst), to, Address(src), from, count, stream...);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return Entry<Needs::kDriver>(Args(can, device, peer),
                               [=] { return driver::cuDeviceCanAccessPeer(can, device, peer); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceEnablePeerAccess(int device, unsigned flags) {
  return Entry(Args(device, flags), [=]() -> Status {
    ContextKind kind{};
    int own_device = 0;
    RETURN_IF_ERROR(GetCurrentContextKind(&kind, &own_device));
    if (kind == ContextKind::kUser) return cudaErrorIncompatibleDriverContext;
    CUcontext peer = nullptr;
    RETURN_IF_ERROR(RetainPrimaryContext(device, &peer));
    return driver::cuCtxEnablePeerAccess(peer, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceDisablePeerAccess(int device) {
  return Entry(Args(device), [=]() -> Status {
    CUcontext peer = nullptr;
    RETURN_IF_ERROR(RetainPrimaryContext(device, &peer));
    return driver::cuCtxDisablePeerAccess(peer);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute,
                                                      int src, int dst) {
  return Entry<Needs::kDriver>(Args(value, attribute, src, dst), [=] {
    return driver::cuDeviceGetP2PAttribute(value, static_cast<CUdevice_P2PAttribute>(attribute),
                                           src, dst);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyPeer(void* dst, int dst_device, const void* src,
                                           int src_device, size_t count) {
  return Entry(Args(dst, dst_device, src, src_device, count), [=] {
    return CopyPeer(driver::cuMemcpyPeer, dst, dst_device, src, src_device, count);
  });
}

// This has no per-thread twin: its stream 0 is always the legacy stream.
MYCUDART_EXPORT cudaError_t cudaMemcpyPeerAsync(void* dst, int dst_device, const void* src,
                                                int src_device, size_t count, cudaStream_t stream) {
  return Entry(Args(dst, dst_device, src, src_device, count, stream), [=] {
    return CopyPeer(driver::cuMemcpyPeerAsync, dst, dst_device, src, src_device, count, stream);
  });
}
