// Texture and surface objects.
#include "cpu/driver/array.h"
#include "cpu/driver/memory.h"
#include "cpu/driver/stream.h"
#include "driver/mirror.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

// Its key among the objects is its handle, which is a small number and so no address.
struct TextureObject : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;

  std::shared_ptr<void> usable;  // Kernels can use the handle while this lives.
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampler{};
  std::optional<CUDA_RESOURCE_VIEW_DESC> view;
};

CUresult SetFormat(cpu::Texture& texture, CUarray_format format, unsigned channels) {
  const std::optional<ptx::Type> type = ChannelType(format);
  if (!type) return Lacks("textures of packed formats");
  texture.type = *type;
  texture.channel_bytes = ptx::SizeOf(*type);
  texture.channels = channels;
  return channels == 1 || channels == 2 || channels == 4 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult AddArray(cpu::Texture& texture, const Array* array) {
  if (array == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  texture.levels.push_back(array->level);
  return SetFormat(texture, array->descriptor.Format, array->descriptor.NumChannels);
}

CUresult AddRows(cpu::Texture& texture, CUdeviceptr address, size_t width, size_t height,
                 size_t pitch) {
  if (width - 1 > INT32_MAX || height - 1 > INT32_MAX || pitch > INT32_MAX || address % 512 != 0)
    return CUDA_ERROR_INVALID_VALUE;
  const std::optional<Span> span =
      FindSpan(address, (height - 1) * pitch + width * texture.TexelBytes());
  if (!span || span->IsPageable()) return CUDA_ERROR_INVALID_VALUE;
  texture.levels.push_back({{.host = span->host, .storage = span->storage},
                            {static_cast<uint32_t>(width), static_cast<uint32_t>(height), 1},
                            pitch});
  return CUDA_SUCCESS;
}

CUresult AddResource(cpu::Texture& texture, const CUDA_RESOURCE_DESC& resource) {
  const auto& linear = resource.res.linear;
  const auto& rows = resource.res.pitch2D;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY:
      return AddArray(texture, Find<Array>(resource.res.array.hArray));
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: {
      const auto* mipmap = Find<MipmappedArray>(resource.res.mipmap.hMipmappedArray);
      if (mipmap == nullptr) return CUDA_ERROR_INVALID_HANDLE;
      for (const Array* level : mipmap->levels) AddArray(texture, level);
      return CUDA_SUCCESS;
    }
    case CU_RESOURCE_TYPE_LINEAR:
      texture.is_linear_memory = true;
      RETURN_IF_FAILED(SetFormat(texture, linear.format, linear.numChannels));
      return AddRows(texture, linear.devPtr, linear.sizeInBytes / texture.TexelBytes(), 1, 0);
    case CU_RESOURCE_TYPE_PITCH2D:
      RETURN_IF_FAILED(SetFormat(texture, rows.format, rows.numChannels));
      return AddRows(texture, rows.devPtr, rows.width, rows.height, rows.pitchInBytes);
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

// A view's formats are in threes, of 1, 2 and 4 channels.
bool ChangesNothing(const CUDA_RESOURCE_VIEW_DESC& view, const cpu::Texture& texture) {
  using enum ptx::Type;
  constexpr ptx::Type kTypes[] = {kU8, kS8, kU16, kS16, kU32, kS32, kF16, kF32};
  const unsigned index = view.format - 1;
  const bool has_its_format = view.format == CU_RES_VIEW_FORMAT_NONE ||
                              (index / 3 < std::size(kTypes) && kTypes[index / 3] == texture.type &&
                               1U << index % 3 == texture.channels);
  return has_its_format && view.firstLayer == 0 && view.firstMipmapLevel == 0;
}

CUresult CreateObject(unsigned long long* handle, const CUDA_RESOURCE_DESC* resource,
                      const CUDA_TEXTURE_DESC& sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  if (handle == nullptr || resource == nullptr) return CUDA_ERROR_INVALID_VALUE;
  cpu::Texture texture;
  texture.sampler = sampler;
  RETURN_IF_FAILED(AddResource(texture, *resource));
  if (view != nullptr && !ChangesNothing(*view, texture))
    return Lacks("views that change a texture");
  if ((sampler.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0) return Lacks("seamless cubemaps");
  auto object = std::make_unique<TextureObject>();
  object->context = CurrentContext();
  object->resource = *resource;
  object->sampler = sampler;
  if (view != nullptr) object->view = *view;
  *handle = cpu::Textures().Add(std::move(texture));
  object->usable = {nullptr, [added = *handle](void*) { cpu::Textures().Remove(added); }};
  State().objects[Pointer(*handle)] = std::move(object);
  return CUDA_SUCCESS;
}

CUresult DestroyObject(unsigned long long handle, const char* name = __builtin_FUNCTION()) {
  return Call(
      Needs::kContext,
      [=] {
        const auto* object = Find<TextureObject>(Pointer(handle));
        if (object == nullptr) return handle == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
        // Programs destroy these while their kernels are still to run, and a GPU lets them.
        KeepUntilDone(object->usable, object->context);
        return Destroy<TextureObject>(Pointer(handle));
      },
      name);
}

}  // namespace

CUresult cuTexObjectCreate(CUtexObject* handle, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  return Call(Needs::kContext, [=] {
    return sampler != nullptr ? CreateObject(handle, resource, *sampler, view)
                              : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult cuSurfObjectCreate(CUsurfObject* handle, const CUDA_RESOURCE_DESC* resource) {
  return Call(Needs::kContext, [=] {
    if (resource != nullptr && resource->resType != CU_RESOURCE_TYPE_ARRAY)
      return CUDA_ERROR_INVALID_VALUE;
    return CreateObject(handle, resource, {}, nullptr);
  });
}

CUresult cuTexObjectDestroy(CUtexObject handle) { return DestroyObject(handle); }

CUresult cuSurfObjectDestroy(CUsurfObject handle) { return DestroyObject(handle); }

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject handle) {
  return CallOn<TextureObject>(Pointer(handle),
                               [=](TextureObject& t) { return Answer(resource, t.resource); });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject handle) {
  return CallOn<TextureObject>(Pointer(handle),
                               [=](TextureObject& t) { return Answer(resource, t.resource); });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampler, CUtexObject handle) {
  return CallOn<TextureObject>(Pointer(handle),
                               [=](TextureObject& t) { return Answer(sampler, t.sampler); });
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject handle) {
  return CallOn<TextureObject>(Pointer(handle), [=](TextureObject& texture) {
    return texture.view ? Answer(view, *texture.view) : CUDA_ERROR_INVALID_VALUE;
  });
}
