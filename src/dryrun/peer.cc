// Access between devices. Every GPU here can reach every other.
#include <set>

#include "dryrun/machine.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

// Pairs of context ids, so that a reset ends the access.
auto& Enabled() {
  static auto* const pairs = new std::set<std::pair<unsigned long long, unsigned long long>>;
  return *pairs;
}

}  // namespace

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return CallOnDevice(device, [=](Gpu&) {
    return IsDevice(peer) ? Answer(can, device != peer) : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] {
    Note(Concat("from device ", CurrentContext()->device, " to device ", peer->device));
    if (peer->device == CurrentContext()->device) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    const bool added = Enabled().emplace(CurrentContext()->id, peer->id).second;
    return added ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return Call(Needs::kContext, [=] {
    const bool removed = Enabled().erase({CurrentContext()->id, peer->id}) != 0;
    return removed ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  });
}
