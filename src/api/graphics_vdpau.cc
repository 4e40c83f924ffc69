// VDPAU interoperability.
#include <cuda_vdpau_interop.h>

#include "runtime/device.h"
#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaVDPAUGetDevice(int* device, VdpDevice vdpau,
                                               VdpGetProcAddress* get_proc_address) {
  return Entry<Needs::kDriver>(Args(device, vdpau, get_proc_address), [=] {
    return driver::cuVDPAUGetDevice(device, vdpau, get_proc_address);
  });
}

// The public driver API cannot tie a primary context to a VDPAU device, so this makes an ordinary
// context that is, and leaves it current on the calling thread.
MYCUDART_EXPORT cudaError_t cudaVDPAUSetVDPAUDevice(int device, VdpDevice vdpau,
                                                    VdpGetProcAddress* get_proc_address) {
  return Entry<Needs::kDriver>(Args(device, vdpau, get_proc_address), [=]() -> Status {
    RETURN_IF_ERROR(CheckDeviceIsUnused(device));
    CUcontext context = nullptr;
    RETURN_IF_ERROR(driver::cuVDPAUCtxCreate(&context, 0, device, vdpau, get_proc_address));
    this_thread.chosen_device = device;
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsVDPAURegisterVideoSurface(cudaGraphicsResource_t* resource,
                                                                  VdpVideoSurface surface,
                                                                  unsigned flags) {
  return Entry(Args(resource, surface, flags), [=] {
    return driver::cuGraphicsVDPAURegisterVideoSurface(Mirror<CUgraphicsResource>(resource),
                                                       surface, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsVDPAURegisterOutputSurface(cudaGraphicsResource_t* resource,
                                                                   VdpOutputSurface surface,
                                                                   unsigned flags) {
  return Entry(Args(resource, surface, flags), [=] {
    return driver::cuGraphicsVDPAURegisterOutputSurface(Mirror<CUgraphicsResource>(resource),
                                                        surface, flags);
  });
}
