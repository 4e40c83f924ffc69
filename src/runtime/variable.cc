#include "runtime/variable.h"

#include "base/rate_limited_message.h"
#include "base/text.h"
#include "driver/functions.h"
#include "driver/mirror.h"
#include "runtime/fat_binary.h"
#include "versions/major.h"

namespace mycudart {
namespace {

enum class IfAbsent : uint8_t { kFail, kLeaveEmpty };

Status Find(const Variable& variable, IfAbsent if_absent, DeviceRange* range) {
  Definition definition;
  RETURN_IF_ERROR(GetDefinition(variable, &definition));
  const char* name = definition.name;
  return definition.binary->Find(name, FatBinary::Form::kLibrary, [&](FatBinary::Code code) {
    const Status status =
        variable.managed_pointer != nullptr
            ? driver::cuLibraryGetManaged(&range->address, &range->size, code.library, name)
            : driver::cuLibraryGetGlobal(&range->address, &range->size, code.library, name);
    const bool excused = status == cudaErrorSymbolNotFound && if_absent == IfAbsent::kLeaveEmpty;
    return excused ? cudaSuccess : status;
  });
}

}  // namespace

Status GetVariable(const void* symbol, DeviceRange* range) {
  const Variable* variable = FindVariable(symbol);
  if (variable == nullptr) {
    static constinit RateLimitedMessage cause;
    cause.Say("", [=] {
      return Concat(DescribeAddress(Address(symbol)),
                    " is not a __device__, __constant__ or __managed__ variable. Pass the variable "
                    "itself: not its name as a string, its address, or a member of it");
    });
    return cudaErrorInvalidSymbol;
  }
  const Status status = Find(*variable, IfAbsent::kFail, range);
  return status == cudaErrorSymbolNotFound ? major::kMissingVariable : status;
}

Status GetVariableSlice(const void* symbol, size_t offset, size_t count, void** address) {
  DeviceRange range;
  RETURN_IF_ERROR(GetVariable(symbol, &range));
  if (offset > range.size || count > range.size - offset) {
    static constinit RateLimitedMessage cause;
    cause.Say("", [&] {
      return Concat("a copy of ", Count(count, "byte", "bytes"), " at offset ", WithCommas(offset),
                    " overruns a device variable of ", WithCommas(range.size),
                    ". Check the size and the offset, which are in bytes");
    });
    return cudaErrorInvalidValue;
  }
  *address = Pointer(range.address + offset);
  return cudaSuccess;
}

Status PlaceManagedVariables(BinaryHandle handle) {
  for (Variable* variable : UnplacedManagedVariables(handle)) {
    DeviceRange range;
    // The device linker drops variables that nothing uses, which are registered all the same.
    RETURN_IF_ERROR(Find(*variable, IfAbsent::kLeaveEmpty, &range));
    if (range.address != 0) PlaceManagedVariable(*variable, Pointer(range.address));
  }
  return cudaSuccess;
}

}  // namespace mycudart
