// A pool only keeps accounts. Each allocation has memory of its own, and so has its bounds checked.
#include "cpu/driver/pool.h"

#include "cpu/checks/allocations.h"
#include "cpu/driver/capture.h"
#include "driver/mirror.h"

namespace mycudart::standin {
namespace {

struct Account {
  void Take(uint64_t bytes) {
    used += bytes;
    reserved = std::max(reserved, used);
    most_used = std::max(most_used, used);
    most_reserved = std::max(most_reserved, reserved);
  }
  void Trim(uint64_t kept) { reserved = std::clamp(kept, used, reserved); }

  uint64_t used = 0, most_used = 0, reserved = 0, most_reserved = 0;
};

struct Pool : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;

  CUdevice device = 0;
  MemoryKind kind = MemoryKind::kDevice;
  uint64_t most_bytes = 0;  // Or 0.
  uint64_t release_threshold = 0;
  std::map<CUmemPool_attribute, int> reuses;
  std::map<CUdevice, CUmemAccess_flags> access;
  Account account;
};

struct DevicePools {
  Pool* standard = nullptr;
  Pool* current = nullptr;
  Account of_graphs;
};

DevicePools& PoolsOf(CUdevice device) {
  static auto& all = *new std::map<CUdevice, DevicePools>;
  DevicePools& pools = all[device];
  if (pools.standard == nullptr) {
    pools.standard = pools.current = Create<Pool>(nullptr);
    pools.standard->device = device;
    pools.standard->access[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  }
  return pools;
}

CUresult AllocateInStream(CUdeviceptr* address, size_t size, Pool* pool, Stream& stream) {
  if (address == nullptr || pool == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *address = 0;
  if (size == 0) return CUDA_SUCCESS;
  if (stream.capturing.capture != nullptr) {
    Operation operation{NodeParameters(CU_GRAPH_NODE_TYPE_MEM_ALLOC), {}, {}};
    auto& wanted = operation.parameters.alloc;
    wanted.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    wanted.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    wanted.poolProps.location.id = pool->device;
    wanted.bytesize = size;
    RETURN_IF_FAILED(PrepareAllocation(operation));
    RETURN_IF_FAILED(Enqueue(stream, operation));
    return Answer(address, wanted.dptr);
  }
  const bool fits = pool->most_bytes == 0 || size <= pool->most_bytes - pool->account.used;
  Allocation* allocation = fits ? Allocate(size, pool->kind, pool->device, nullptr) : nullptr;
  if (allocation == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  allocation->pool = pool;
  pool->account.Take(size);
  return Answer(address, allocation->region.address);
}

void FreeInStream(CUdeviceptr address, Stream& stream) {
  auto* allocation = Find<Allocation>(Pointer(address));
  if (allocation != nullptr && allocation->is_live)
    Submit(stream, [kept = Release(*allocation)] { return CUDA_SUCCESS; });
}

CUresult CallOnPools(CUdevice device, CUresult if_unknown,
                     absl::FunctionRef<CUresult(DevicePools&)> body,
                     const char* name = __builtin_FUNCTION()) {
  return Call(
      Needs::kInit, [=] { return IsDevice(device) ? body(PoolsOf(device)) : if_unknown; }, name);
}

CUresult MakeCurrent(DevicePools& pools, CUmemoryPool handle) {
  auto* pool = Find<Pool>(handle);
  if (pool == nullptr || pool->device != pools.standard->device) return CUDA_ERROR_INVALID_VALUE;
  return Answer(&pools.current, pool);
}

CUdevice DeviceAt(const CUmemLocation* location) {
  return location != nullptr && location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : -1;
}

}  // namespace

std::shared_ptr<void> Release(Allocation& allocation) {
  cpu::checks::ExcuseLeak(allocation.region);
  std::shared_ptr<void> reachable = allocation.reachable;
  if (auto* pool = Find<Pool>(allocation.pool)) {
    pool->account.used -= allocation.region.size;
    pool->account.Trim(pool->release_threshold);
  }
  if (allocation.is_of_graph) PoolsOf(allocation.device).of_graphs.used -= allocation.region.size;
  allocation.is_live = false;
  if (!allocation.has_node) Destroy<Allocation>(Pointer(allocation.region.address));
  return reachable;
}

CUresult PrepareAllocation(Operation& operation) {
  auto& wanted = operation.parameters.alloc;
  const CUdevice device = DeviceAt(&wanted.poolProps.location);
  if (!IsDevice(device) || wanted.bytesize == 0) return CUDA_ERROR_INVALID_VALUE;
  Allocation* allocation = Allocate(wanted.bytesize, MemoryKind::kDevice, device, nullptr);
  if (allocation == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  allocation->is_of_graph = allocation->has_node = true;
  cpu::checks::ExcuseLeak(allocation->region);
  allocation->is_live = false;
  wanted.dptr = allocation->region.address;
  wanted.accessDescs = nullptr;
  wanted.accessDescCount = 0;
  operation.owned = std::shared_ptr<void>(allocation, [=](void*) {
    allocation->has_node = false;
    if (!allocation->is_live) Destroy<Allocation>(Pointer(allocation->region.address));
  });
  operation.start = [=](Stream&) {
    if (!std::exchange(allocation->is_live, true))
      PoolsOf(device).of_graphs.Take(allocation->region.size);
  };
  return CUDA_SUCCESS;
}

CUresult PrepareFree(Operation& operation) {
  const CUdeviceptr address = operation.parameters.free.dptr;
  const auto* allocation = Find<Allocation>(Pointer(address));
  if (allocation == nullptr || !allocation->is_of_graph) return CUDA_ERROR_INVALID_VALUE;
  operation.start = [=](Stream& stream) { FreeInStream(address, stream); };
  return CUDA_SUCCESS;
}

}  // namespace mycudart::standin

using namespace mycudart;
using namespace mycudart::standin;

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle) {
  return CallOnStream(handle, [=](Stream& stream) {
    return AllocateInStream(address, size, PoolsOf(stream.context->device).current, stream);
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream handle) {
  return CallOnStream(handle, [=](Stream& stream) {
    return AllocateInStream(address, size, Find<Pool>(pool), stream);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  return CallOnStream(handle, [=](Stream& stream) {
    if (address == 0) return CUDA_SUCCESS;
    if (stream.capturing.capture != nullptr) {
      NodeParameters free(CU_GRAPH_NODE_TYPE_MEM_FREE);
      free.free.dptr = address;
      return Enqueue(stream, free);
    }
    const auto* allocation = Find<Allocation>(Pointer(address));
    if (allocation == nullptr || !allocation->is_live ||
        (allocation->kind != MemoryKind::kDevice && allocation->pool == nullptr)) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    FreeInStream(address, stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* handle, const CUmemPoolProps* properties) {
  return Call(Needs::kInit, [=] {
    if (handle == nullptr || properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const bool is_on_device = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    const CUdevice device = is_on_device ? properties->location.id : 0;
    if (!IsDevice(device) || properties->allocType == CU_MEM_ALLOCATION_TYPE_INVALID)
      return CUDA_ERROR_INVALID_VALUE;
    if (properties->handleTypes != 0) return Lacks("pools that processes share");
    auto* pool = Create<Pool>(nullptr);
    pool->device = device;
    pool->kind = properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ? MemoryKind::kManaged
                 : is_on_device                                         ? MemoryKind::kDevice
                                                                        : MemoryKind::kPinned;
    pool->most_bytes = properties->maxSize;
    pool->access[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return Answer(handle, pool);
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
  return CallOn<Pool>(handle, [](Pool& pool) {
    DevicePools& pools = PoolsOf(pool.device);
    if (&pool == pools.standard) return CUDA_ERROR_INVALID_VALUE;
    if (&pool == pools.current) pools.current = pools.standard;
    return Destroy<Pool>(&pool);
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t kept) {
  return CallOn<Pool>(handle, [=](Pool& pool) {
    pool.account.Trim(kept);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute name, void* value) {
  return CallOn<Pool>(handle, [=](Pool& pool) {
    if (name == 0 || name > CU_MEMPOOL_ATTR_USED_MEM_HIGH) return CUDA_ERROR_INVALID_VALUE;
    if (name < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
      return Answer(static_cast<int*>(value), pool.reuses.try_emplace(name, 1).first->second);
    const Account& account = pool.account;
    const uint64_t amounts[] = {pool.release_threshold, account.reserved, account.most_reserved,
                                account.used, account.most_used};
    return Answer(static_cast<uint64_t*>(value), amounts[name - CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute name, void* value) {
  return CallOn<Pool>(handle, [=](Pool& pool) {
    if (name == 0 || value == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (name < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
      return Answer(&pool.reuses[name], *static_cast<int*>(value));
    Account& account = pool.account;
    if (name == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
      return Answer(&account.most_reserved, account.reserved);
    if (name == CU_MEMPOOL_ATTR_USED_MEM_HIGH) return Answer(&account.most_used, account.used);
    if (name != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) return CUDA_ERROR_INVALID_VALUE;
    return Answer(&pool.release_threshold, *static_cast<uint64_t*>(value));
  });
}

// It is kept for the program to read. Every device can reach a pool's memory.
CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* list, size_t count) {
  return CallOn<Pool>(handle, [=](Pool& pool) {
    for (const CUmemAccessDesc& access : std::span(list, list != nullptr ? count : 0)) {
      if (!IsDevice(DeviceAt(&access.location))) return CUDA_ERROR_INVALID_DEVICE;
      pool.access[access.location.id] = access.flags;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool handle,
                            CUmemLocation* location) {
  return CallOn<Pool>(handle,
                      [=](Pool& pool) { return Answer(flags, pool.access[DeviceAt(location)]); });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return CallOnPools(device, CUDA_ERROR_INVALID_DEVICE,
                     [=](DevicePools& pools) { return Answer(pool, pools.standard); });
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return CallOnPools(device, CUDA_ERROR_INVALID_VALUE,
                     [=](DevicePools& pools) { return Answer(pool, pools.current); });
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return CallOnPools(device, CUDA_ERROR_INVALID_VALUE,
                     [=](DevicePools& pools) { return MakeCurrent(pools, pool); });
}

extern "C" CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location,
                                           CUmemAllocationType type) {
  if (type != CU_MEM_ALLOCATION_TYPE_PINNED) return Lacks("default pools of managed memory");
  return cuDeviceGetDefaultMemPool(pool, DeviceAt(location));
}

extern "C" CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location,
                                    CUmemAllocationType type) {
  if (type != CU_MEM_ALLOCATION_TYPE_PINNED) return Lacks("default pools of managed memory");
  return cuDeviceGetMemPool(pool, DeviceAt(location));
}

extern "C" CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type,
                                    CUmemoryPool pool) {
  if (type != CU_MEM_ALLOCATION_TYPE_PINNED) return Lacks("default pools of managed memory");
  return cuDeviceSetMemPool(DeviceAt(location), pool);
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute name, void* value) {
  return CallOnPools(device, CUDA_ERROR_INVALID_DEVICE, [=](DevicePools& pools) {
    const Account& account = pools.of_graphs;
    const uint64_t amounts[] = {account.used, account.most_used, account.reserved,
                                account.most_reserved};
    if (name >= std::size(amounts)) return CUDA_ERROR_INVALID_VALUE;
    return Answer(static_cast<uint64_t*>(value), amounts[name]);
  });
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute name, void* /*zero*/) {
  return CallOnPools(device, CUDA_ERROR_INVALID_DEVICE, [=](DevicePools& pools) {
    Account& account = pools.of_graphs;
    if (name == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH) return Answer(&account.most_used, account.used);
    if (name != CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) return CUDA_ERROR_INVALID_VALUE;
    return Answer(&account.most_reserved, account.reserved);
  });
}

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  return CallOnPools(device, CUDA_ERROR_INVALID_DEVICE, [](DevicePools& pools) {
    pools.of_graphs.Trim(0);
    return CUDA_SUCCESS;
  });
}
