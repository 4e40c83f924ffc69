// Device management: listing, describing and choosing devices.
#include "runtime/device.h"

#include "runtime/entry.h"
#include "runtime/properties.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t cudaGetDeviceCount(int* count) {
  return Entry<Needs::kStart>(Args(count), [=] {
    if (count == nullptr) return cudaErrorInvalidValue;
    *count = DeviceCount();
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaGetDevice(int* device) {
  return Entry<Needs::kDriver>(Args(device), [=] {
    return device != nullptr ? GetCurrentDevice(device) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaSetDevice(int device) {
  return Entry<Needs::kDriver>(Args(device), [=] { return UseDevice(device); });
}

MYCUDART_EXPORT cudaError_t cudaSetValidDevices(int* devices, int count) {
  return Entry<Needs::kDriver>(Args(devices, count), [=]() -> Status {
    if (count < 0 || count > DeviceCount() || (count > 0 && devices == nullptr)) {
      return cudaErrorInvalidValue;
    }
    const std::span<const int> list(devices, count);
    for (const int device : list) RETURN_IF_ERROR(CheckDevice(device));
    SetDefaultDevices(list);
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return Entry<Needs::kDriver>(Args(device, wanted), [=]() -> Status {
    if (device == nullptr || wanted == nullptr) return cudaErrorInvalidValue;
    return ChooseDevice(*wanted, device);
  });
}

MYCUDART_EXPORT cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return Entry<Needs::kDriver>(Args(properties, device), [=]() -> Status {
    if (properties == nullptr) return cudaErrorInvalidValue;
    RETURN_IF_ERROR(CheckDevice(device));
    return GetProperties(device, properties);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute,
                                                   int device) {
  static_assert(Same(cudaDevAttrHostNumaId, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID));
  return Entry<Needs::kDriver>(Args(value, attribute, device), [=] {
    return driver::cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetPCIBusId(char* bus_id, int length, int device) {
  return Entry<Needs::kDriver>(Args(bus_id, length, device), [=]() -> Status {
    RETURN_IF_ERROR(CheckDevice(device));
    return driver::cuDeviceGetPCIBusId(bus_id, length, device);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* bus_id) {
  return Entry<Needs::kDriver>(Args(device, bus_id),
                               [=] { return driver::cuDeviceGetByPCIBusId(device, bus_id); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceRegisterAsyncNotification(int device,
                                                                cudaAsyncCallback callback,
                                                                void* data,
                                                                cudaAsyncCallbackHandle_t* handle) {
  static_assert(sizeof(cudaAsyncNotificationInfo_t) == sizeof(CUasyncNotificationInfo) &&
                Same(cudaAsyncNotificationTypeOverBudget, CU_ASYNC_NOTIFICATION_TYPE_OVER_BUDGET));
  return Entry<Needs::kDriver>(Args(device, callback, data, handle), [=] {
    return driver::cuDeviceRegisterAsyncNotification(device,
                                                     reinterpret_cast<CUasyncCallback>(callback),
                                                     data, Mirror<CUasyncCallbackHandle>(handle));
  });
}

MYCUDART_EXPORT cudaError_t
cudaDeviceUnregisterAsyncNotification(int device, cudaAsyncCallbackHandle_t handle) {
  return Entry<Needs::kDriver>(Args(device, handle), [=] {
    return driver::cuDeviceUnregisterAsyncNotification(
        device, reinterpret_cast<CUasyncCallbackHandle>(handle));
  });
}
