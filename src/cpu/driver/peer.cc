// Access between devices. Every GPU here can reach every other.
#include "cpu/driver/machine.h"

using namespace mycudart;
using namespace mycudart::standin;

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return CallOnDevice(device, [=](Gpu&) {
    return IsDevice(peer) ? Answer(can, device != peer) : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] {
    Note(Concat("from device ", CurrentContext()->device, " to device ", peer->device));
    if (peer->device == CurrentContext()->device) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    uint64_t& reachable = CurrentContext()->reachable_devices;
    if ((reachable >> peer->device & 1) != 0) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    reachable |= uint64_t{1} << peer->device;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return Call(Needs::kContext, [=] {
    uint64_t& reachable = CurrentContext()->reachable_devices;
    if (peer->device == CurrentContext()->device || (reachable >> peer->device & 1) == 0)
      return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    reachable &= ~(uint64_t{1} << peer->device);
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  return CallOnDevice(device, [=](Gpu&) {
    if (!IsDevice(peer) || peer == device) return CUDA_ERROR_INVALID_DEVICE;
    return Answer(value, attribute != CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK);
  });
}
