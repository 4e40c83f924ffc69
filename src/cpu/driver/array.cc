#include "cpu/driver/array.h"

#include <bit>

#include "cpu/driver/stream.h"

namespace mycudart::standin {
namespace {

bool IsLayered(const CUDA_ARRAY3D_DESCRIPTOR& d) {
  return (d.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
}

CUresult CheckShape(const CUDA_ARRAY3D_DESCRIPTOR& d) {
  constexpr size_t kLongest = 131072;
  if (d.Width == 0 || std::max({d.Width, d.Height, d.Depth}) > kLongest ||
      (d.NumChannels != 1 && d.NumChannels != 2 && d.NumChannels != 4) ||
      (IsLayered(d) ? d.Depth == 0 : d.Depth != 0 && d.Height == 0)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if ((d.Flags & CUDA_ARRAY3D_CUBEMAP) != 0 &&
      (d.Width != d.Height ||
       ((d.Flags & CUDA_ARRAY3D_LAYERED) != 0 ? d.Depth % 6 != 0 : d.Depth != 6))) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (!ChannelType(d.Format) || d.Flags > 15) return Lacks("sparse arrays, and packed formats");
  return CUDA_SUCCESS;
}

// Throws std::bad_alloc.
Array* CreateArray(const CUDA_ARRAY3D_DESCRIPTOR& d, CUcontext context) {
  cpu::Level level;
  level.size = {static_cast<uint32_t>(d.Width), std::max<uint32_t>(d.Height, 1),
                std::max<uint32_t>(d.Depth, 1)};
  level.pitch = d.Width * ElementBytes(d);
  const size_t size = level.pitch * level.size[1] * level.size[2];
  if (size > TotalMemory()) throw std::bad_alloc();
  level.region = cpu::AllocateRegion(size, 16, cpu::HostAccess::kNo);
  auto* array = Create<Array>(context);
  array->descriptor = d;
  array->level = std::move(level);
  return array;
}

}  // namespace

size_t ElementBytes(const CUDA_ARRAY3D_DESCRIPTOR& descriptor) {
  return size_t{descriptor.NumChannels} *
         ptx::SizeOf(ChannelType(descriptor.Format).value_or(ptx::Type::kU8));
}

std::optional<ptx::Type> ChannelType(CUarray_format format) {
  using enum ptx::Type;
  constexpr std::pair<CUarray_format, ptx::Type> kTypes[] = {
      {CU_AD_FORMAT_UNSIGNED_INT8, kU8},   {CU_AD_FORMAT_UNSIGNED_INT16, kU16},
      {CU_AD_FORMAT_UNSIGNED_INT32, kU32}, {CU_AD_FORMAT_SIGNED_INT8, kS8},
      {CU_AD_FORMAT_SIGNED_INT16, kS16},   {CU_AD_FORMAT_SIGNED_INT32, kS32},
      {CU_AD_FORMAT_HALF, kF16},           {CU_AD_FORMAT_FLOAT, kF32}};
  for (const auto& [known, type] : kTypes) {
    if (known == format) return type;
  }
  return std::nullopt;
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuArray3DCreate(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  return Call(Needs::kContext, [=] {
    if (handle == nullptr || descriptor == nullptr) return CUDA_ERROR_INVALID_VALUE;
    RETURN_IF_FAILED(CheckShape(*descriptor));
    return Answer(handle, CreateArray(*descriptor, CurrentContext()));
  });
}

CUresult cuArrayCreate(CUarray* handle, const CUDA_ARRAY_DESCRIPTOR* d) {
  if (d == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_ARRAY3D_DESCRIPTOR descriptor{d->Width, d->Height, 0, d->Format, d->NumChannels, 0};
  return cuArray3DCreate(handle, &descriptor);
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray handle) {
  return CallOn<Array>(handle, [=](Array& array) { return Answer(descriptor, array.descriptor); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* descriptor, CUarray handle) {
  return CallOn<Array>(handle, [=](Array& array) {
    const CUDA_ARRAY3D_DESCRIPTOR& d = array.descriptor;
    return Answer(descriptor, CUDA_ARRAY_DESCRIPTOR{d.Width, d.Height, d.Format, d.NumChannels});
  });
}

CUresult cuArrayDestroy(CUarray handle) {
  return Call(Needs::kContext, [=] {
    AwaitContext(CurrentContext());
    return Destroy<Array>(handle);
  });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* handle, const CUDA_ARRAY3D_DESCRIPTOR* descriptor,
                                unsigned levels) {
  return Call(Needs::kContext, [=] {
    if (handle == nullptr || descriptor == nullptr) return CUDA_ERROR_INVALID_VALUE;
    CUDA_ARRAY3D_DESCRIPTOR d = *descriptor;
    RETURN_IF_FAILED(CheckShape(d));
    const size_t most = std::bit_width(std::max({d.Width, d.Height, IsLayered(d) ? 0 : d.Depth}));
    auto* mipmap = Create<MipmappedArray>(CurrentContext());
    const auto halve = [](size_t& size) { size = size > 1 ? size / 2 : size; };
    while (mipmap->levels.size() < std::clamp<size_t>(levels, 1, most)) {
      mipmap->levels.push_back(CreateArray(d, nullptr));
      halve(d.Width);
      halve(d.Height);
      if (!IsLayered(d)) halve(d.Depth);
    }
    return Answer(handle, mipmap);
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray handle, unsigned level) {
  return CallOn<MipmappedArray>(handle, [=](MipmappedArray& mipmap) {
    return level < mipmap.levels.size() ? Answer(array, mipmap.levels[level])
                                        : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray handle) {
  return Call(Needs::kContext, [=] {
    AwaitContext(CurrentContext());
    return Destroy<MipmappedArray>(handle);
  });
}
