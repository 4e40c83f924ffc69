// What the driver knows of an address.
#pragma once
#include <array>

#include "driver/functions.h"
#include "driver/mirror.h"

namespace mycudart::layers {

enum class Access : uint8_t {
  kRead = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ,
  kWrite = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE,
};

class Memory {
 public:
  explicit Memory(const void* pointer) : address_(Address(pointer)) {
    std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,       CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,    CU_POINTER_ATTRIBUTE_CONTEXT,
                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE,
                        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS};
    std::array<void*, names.size()> values = {&type_,          &managed_,      &device_,
                                              &context_,       &range_.start,  &range_.size,
                                              &mapping_.start, &mapping_.size, &access_};
    known_ =
        driver::cuPointerGetAttributes(names.size(), names.data(), values.data(), address_).ok();
  }

  bool IsPageable() const { return known_ && type_ == 0; }
  bool IsPageableFor(size_t count) const {
    return address_ != 0 && IsPageable() && Memory(Pointer(address_ + count - 1)).IsPageable();
  }
  bool IsPinned() const { return known_ && type_ == CU_MEMORYTYPE_HOST; }
  bool IsOnDevice() const { return known_ && type_ == CU_MEMORYTYPE_DEVICE; }
  bool IsManaged() const { return known_ && managed_ != 0; }
  // Of its allocation. The size is 0 if it is in none.
  size_t size() const { return Left(range_) != 0 ? range_.size : 0; }
  size_t offset() const { return address_ - range_.start; }
  int device() const { return device_; }

  // Whether the driver would let the current context use `count` bytes from here. They may lie in
  // several pieces that cuMemMap has put side by side.
  bool Allows(Access access, size_t count, CUcontext current) const {
    if (count > Left(range_)) return false;
    for (Memory piece = *this;
         piece.IsUsable(access, current) && piece.type_ == type_ && piece.device_ == device_;) {
      const size_t here = piece.Left(piece.mapping_);
      if (here == 0 || here >= count) return here != 0;
      count -= here;
      piece = Memory(Pointer(piece.address_ + here));
    }
    return false;
  }

 private:
  struct Range {
    CUdeviceptr start = 0;
    size_t size = 0;
  };

  size_t Left(Range range) const {
    const size_t offset = address_ - range.start;
    return offset < range.size ? range.size - offset : 0;
  }

  bool IsUsable(Access access, CUcontext current) const {
    const auto needed = static_cast<unsigned>(access);
    return known_ && managed_ == 0 && (context_ == nullptr || context_ == current) &&
           (access_ & needed) == needed;
  }

  CUdeviceptr address_;
  bool known_ = false;
  unsigned type_ = 0;
  unsigned managed_ = 0;
  unsigned access_ = 0;
  int device_ = 0;
  CUcontext context_ = nullptr;
  Range range_;
  Range mapping_;
};

}  // namespace mycudart::layers
