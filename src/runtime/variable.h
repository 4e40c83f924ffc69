// From a registered __device__, __constant__ or __managed__ variable to its memory.
#pragma once
#include "runtime/registry.h"

namespace mycudart {

struct DeviceRange {
  CUdeviceptr address = 0;
  size_t size = 0;
};

// The variable's memory in the current context. `symbol` is its exact address on the host.
Status GetVariable(const void* symbol, DeviceRange* range);

// The address of `count` bytes at `offset` in the variable, if they lie inside it.
Status GetVariableSlice(const void* symbol, size_t offset, size_t count, void** address);

// Gives the fat binary's __managed__ variables their memory, so that host code can use them.
Status PlaceManagedVariables(BinaryHandle handle);

}  // namespace mycudart
