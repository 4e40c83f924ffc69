// Textures and surfaces.
#include <vector>

#include "show.h"

__global__ void Paint(cudaSurfaceObject_t surface) {
  const int x = static_cast<int>(threadIdx.x), y = static_cast<int>(threadIdx.y);
  surf2Dwrite(static_cast<float>(x * x + 64 * y), surface, 4 * x, y, cudaBoundaryModeZero);
}

__global__ void ReadSurface(cudaSurfaceObject_t surface, float* out) {
  const int x = static_cast<int>(threadIdx.x) - 4;
  out[threadIdx.x] = surf2Dread<float>(surface, 4 * x, x / 2, cudaBoundaryModeClamp) +
                     surf2Dread<float>(surface, 4 * x, 1, cudaBoundaryModeZero);
}

__global__ void Sample(cudaTextureObject_t texture, float scale, float* out) {
  const float x = (static_cast<float>(threadIdx.x) - 20) / 4 * scale;
  const float y = (static_cast<float>(blockIdx.x) - 3) * 1.25F * scale;
  out[blockIdx.x * 64 + threadIdx.x] = tex2D<float>(texture, x, y);
}

__global__ void Gather(cudaTextureObject_t texture, float* out) {
  reinterpret_cast<float4*>(out)[threadIdx.x] =
      tex2Dgather<float4>(texture, static_cast<float>(threadIdx.x) / 4, 2.75F);
}

void ShowModes(float* out) {
  cudaResourceDesc resource{};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  Check(cudaMallocArray(&resource.res.array.array, &channels, 8, 8, cudaArraySurfaceLoadStore));
  cudaSurfaceObject_t surface = 0;
  Check(cudaCreateSurfaceObject(&surface, &resource));
  Paint<<<1, dim3(10, 10)>>>(surface);
  ReadSurface<<<1, 32>>>(surface, out);
  Show("surface", out, 32);
  for (int modes = 0; modes < 16; ++modes) {
    cudaTextureDesc sampler{};
    sampler.addressMode[0] = sampler.addressMode[1] =
        static_cast<cudaTextureAddressMode>(modes % 4);
    sampler.filterMode = static_cast<cudaTextureFilterMode>(modes / 4 % 2);
    sampler.normalizedCoords = modes / 8;
    sampler.borderColor[0] = -16;
    cudaTextureObject_t texture = 0;
    Check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    Sample<<<16, 64>>>(texture, sampler.normalizedCoords != 0 ? 0.125F : 1, out);
    std::printf("modes %d, ", modes);
    Show("texture", out, 1024);
    if (modes != 1) continue;
    Gather<<<1, 32>>>(texture, out);
    Show("gather", out, 128);
  }
}

enum Geometry : uint8_t {
  kLine,
  kVolume,
  kLayers,
  kCube,
  kLevels,
  kGradients,
  kLinearMemory,
  kRows
};

// The coordinates are in eighths, so that each weight and each sum is exact.
template <Geometry kGeometry, typename T = float>
__global__ void Read(cudaTextureObject_t texture, float* out) {
  const int i = static_cast<int>(threadIdx.x);
  const float x = static_cast<float>(i % 80 - 8) / 8, y = static_cast<float>(i * 7 % 76) / 8;
  const float z = static_cast<float>(i * 3 % 41) / 8;
  if (kGeometry == kLine) out[i] = tex1D<T>(texture, x);
  if (kGeometry == kVolume) out[i] = tex3D<T>(texture, x, y, 2 * z - 3);
  if (kGeometry == kLayers) out[i] = tex2DLayered<T>(texture, x, y, i % 6);
  if (kGeometry == kCube) out[i] = texCubemap<T>(texture, x - 4.01F, y - 4.537F, 2 * z - 5.03F);
  if (kGeometry == kLevels) out[i] = tex2DLod<T>(texture, x / 8, y / 8, z - 1);
  if (kGeometry == kGradients) {
    const float step = static_cast<float>(1 << i % 5) / 16;
    out[i] = tex2DGrad<T>(texture, x / 8, y / 8, {step, 0}, {0, step});
  }
  if (kGeometry == kLinearMemory) out[i] = tex1Dfetch<T>(texture, i - 8);
  if (kGeometry == kRows) out[i] = tex2D<T>(texture, x, y);
}

template <typename T>
std::vector<T> Texels(size_t count) {
  std::vector<T> texels(count);
  for (size_t i = 0; i < count; ++i) texels[i] = static_cast<T>((i + count) * 37 % 101) - 20;
  return texels;
}

template <typename T>
void Fill(cudaArray_t array, cudaExtent size) {
  cudaMemcpy3DParms copy{};
  copy.extent = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  std::vector<T> texels = Texels<T>(size.width * copy.extent.height * copy.extent.depth);
  copy.srcPtr = {texels.data(), size.width * sizeof(T), size.width, copy.extent.height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  Check(cudaMemcpy3D(&copy));
}

template <typename T = float>
cudaResourceDesc Array(cudaExtent size, unsigned flags = 0) {
  cudaResourceDesc resource{};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
  Check(cudaMalloc3DArray(&resource.res.array.array, &channels, size, flags));
  Fill<T>(resource.res.array.array, size);
  return resource;
}

cudaResourceDesc Mipmap() {
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  Check(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {8, 8, 0}, 4));
  for (unsigned level = 0; level < 4; ++level) {
    cudaArray_t array = nullptr;
    Check(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    Fill<float>(array, {8U >> level, 8U >> level, 0});
  }
  return resource;
}

void ShowGeometries(float* out) {
  cudaTextureDesc sampler{};
  const auto show = [&](const char* name, auto kernel, const cudaResourceDesc& resource) {
    cudaTextureObject_t texture = 0;
    Check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    kernel<<<1, 256>>>(texture, out);
    std::printf("filter %d, ", sampler.filterMode);
    Show(name, out, 256);
  };
  void* memory = nullptr;
  Check(cudaMalloc(&memory, 512));
  Check(cudaMemcpy(memory, Texels<float>(128).data(), 512, cudaMemcpyHostToDevice));
  cudaResourceDesc linear{cudaResourceTypeLinear}, rows{cudaResourceTypePitch2D};
  linear.res.linear = {memory, cudaCreateChannelDesc<float>(), 512};
  rows.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), 7, 8, 64};
  show("linear memory", Read<kLinearMemory>, linear);
  show("integers", Read<kRows, short>, Array<short>({8, 8, 0}));
  show("cube", Read<kCube>, Array({8, 8, 6}, cudaArrayCubemap));
  for (const cudaTextureFilterMode filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
    sampler = {};
    sampler.filterMode = sampler.mipmapFilterMode = filter;
    show("line", Read<kLine>, Array({8, 0, 0}));
    show("rows", Read<kRows>, rows);
    show("layers", Read<kLayers>, Array({8, 8, 4}, cudaArrayLayered));
    show("volume", Read<kVolume>, Array({8, 8, 4}));
    sampler.readMode = cudaReadModeNormalizedFloat;
    show("unsigned bytes", Read<kRows>, Array<unsigned char>({8, 8, 0}));
    show("signed shorts", Read<kRows>, Array<short>({8, 8, 0}));
    show("unsigned shorts", Read<kRows>, Array<unsigned short>({8, 8, 0}));
    sampler.readMode = cudaReadModeElementType;
    sampler.normalizedCoords = 1;
    sampler.maxMipmapLevelClamp = 3;
    show("levels", Read<kLevels>, Mipmap());
    show("gradients", Read<kGradients>, Mipmap());
  }
}

int main() {
  float* out = Managed<float>(1024);
  ShowModes(out);
  ShowGeometries(out);
}
