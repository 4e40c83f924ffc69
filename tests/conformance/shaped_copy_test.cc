// 2D, 3D, array, peer and batched copies.
#include "conformance/arrays.h"

namespace mycudart::test {
namespace {

// Host memory, device memory and arrays of 16 x 8 floats, all with known contents.
class ShapedCopies : public OnGpu {
 protected:
  static constexpr size_t kBytes = 4096;

  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped()) return;
    device_.emplace(2 * kBytes);
    for (auto& array : arrays_) array.emplace(kFloat, cudaExtent{16, 8, 0});
  }

  // The error of `copy`, and if it worked, a hash of all the memory afterwards.
  std::string Effect(const std::function<cudaError_t()>& copy) {
    std::vector<char> all(5 * kBytes);
    std::mt19937 random(1);
    for (char& byte : all) byte = static_cast<char>(random());
    std::copy_n(all.begin(), 2 * kBytes, host_.begin());
    char* rest = all.data() + 2 * kBytes;
    NVIDIA(cudaMemcpy)(device(0), rest, 2 * kBytes, cudaMemcpyDefault);
    for (const size_t i : {0, 1})
      NVIDIA(cudaMemcpy2DToArray)(array(i), 0, 0, rest + 2 * kBytes + 512 * i, 64, 64, 8,
                                  cudaMemcpyDefault);
    const cudaError_t error = copy();
    cudaDeviceSynchronize();
    if (error != cudaSuccess) return Line("error", error);
    std::ranges::copy(host_, all.begin());
    NVIDIA(cudaMemcpy)(rest, device(0), 2 * kBytes, cudaMemcpyDefault);
    for (const size_t i : {0, 1})
      NVIDIA(cudaMemcpy2DFromArray)(rest + 2 * kBytes + 512 * i, 64, array(i), 0, 0, 64, 8,
                                    cudaMemcpyDefault);
    return Line("hash", std::hash<std::string_view>()({all.data(), all.size()}));
  }

  template <typename... Parameters>
  void Compare(const char* name, cudaError_t (*ours)(Parameters...),
               std::type_identity_t<Parameters>... arguments) {
    const auto nvidias = InNvidiasRuntime(ours, name);
    sweep_.Compare(Line(name, Show(arguments)...), Effect([&] { return ours(arguments...); }),
                   Effect([&] { return nvidias(arguments...); }));
  }
#define COMPARE(name, ...) Compare(#name, name, __VA_ARGS__)

  template <typename T>
  std::string Show(T value) {
    if constexpr (std::is_convertible_v<T, const cudaMemcpy3DParms*>) {
      return Show3D(*value);
    } else if constexpr (std::is_pointer_v<T>) {
      const void* p = value;
      return p == nullptr                       ? "null"
             : p == host(0) || p == host(1)     ? "host"
             : p == device(0) || p == device(1) ? "device"
                                                : "array";
    } else {
      return std::to_string(value);
    }
  }

  std::string Show3D(const cudaMemcpy3DParms& p) {
    const auto side = [&](cudaArray_t a, const cudaPitchedPtr& m, const cudaPos& at) {
      return Line(Show(a), Show(m.ptr), m.pitch, m.ysize, "at", at.x, at.y, at.z);
    };
    return Line("from", side(p.srcArray, p.srcPtr, p.srcPos), "to",
                side(p.dstArray, p.dstPtr, p.dstPos), "extent", p.extent.width, p.extent.height,
                p.extent.depth, "kind", p.kind);
  }

  char* host(size_t i) { return &host_[i * kBytes]; }
  // NOLINTBEGIN(bugprone-unchecked-optional-access): SetUp fills them.
  char* device(size_t i) { return device_->get() + i * kBytes; }
  cudaArray_t array(size_t i) { return *arrays_[i]; }
  // NOLINTEND(bugprone-unchecked-optional-access)
  char* Memory(size_t i) { return sweep_.Pick({host(i), device(i), device(i)}); }
  cudaMemcpyKind Kind() { return Bad<cudaMemcpyKind>(sweep_.Pick({0, 1, 2, 3, 3, 4, 4, 4, 4, 5})); }
  size_t Pick(std::initializer_list<size_t> values) { return sweep_.Pick(values); }

  cudaMemcpy3DParms Random3D(std::initializer_list<cudaArray_t> src,
                             std::initializer_list<cudaArray_t> dst) {
    const auto memory = [&](cudaArray_t instead, size_t i) {
      const bool wrong = Pick({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}) == 0;
      return (instead == nullptr) != wrong
                 ? cudaPitchedPtr{Memory(i), Pick({0, 3, 8, 64, 64, 64}), 1, Pick({0, 1, 8, 8})}
                 : cudaPitchedPtr{};
    };
    cudaMemcpy3DParms p{};
    p.srcArray = sweep_.Pick(src);
    p.dstArray = sweep_.Pick(dst);
    p.srcPtr = memory(p.srcArray, 0);
    p.dstPtr = memory(p.dstArray, 1);
    p.srcPos = {Pick({0, 0, 4}), Pick({0, 0, 4}), Pick({0, 0, 0, 1})};
    p.dstPos = {Pick({0, 0, 4}), Pick({0, 0, 4}), Pick({0, 0, 0, 1})};
    p.extent = {Pick({0, 4, 4, 4, 6, 8, 8, 8}), Pick({1, 1, 4, 4}), Pick({1, 1, 2})};
    p.kind = Kind();
    return p;
  }

  std::vector<char> host_ = std::vector<char>(2 * kBytes);
  std::optional<Buffer<char>> device_;
  std::optional<Array> arrays_[2];
  Sweep sweep_;
};

TEST_F(ShapedCopies, In2DDoWhatNvidiasDo) {
  for (int round = 0; round < 150; ++round) {
    const size_t pitch = Pick({0, 7, 33, 64, 64});
    const size_t width = Pick({0, 6, 8, 32, 32, 68});
    const size_t height = Pick({0, 1, 1, 3, 3, 9});
    const size_t x = Pick({0, 0, 2, 16});
    const size_t y = Pick({0, 2});
    COMPARE(cudaMemcpy2D, Memory(1), pitch, Memory(0), Pick({0, 35, 64}), width, height, Kind());
    COMPARE(cudaMemcpy2DAsync, Memory(1), pitch, Memory(0), 35, width, height, Kind(), nullptr);
    // NVIDIA's divides by this pitch.
    COMPARE(cudaMemcpy2DToArray, array(1), x, y, Memory(0), std::max<size_t>(pitch, 1), width,
            height, Kind());
    COMPARE(cudaMemcpy2DFromArrayAsync, Memory(1), std::max<size_t>(pitch, 1), array(0), x, y,
            width, height, Kind(), nullptr);
    COMPARE(cudaMemcpy2DArrayToArray, array(1), x, y, array(0), 4, 1, width, height, Kind());
  }
  COMPARE(cudaMemcpy2DToArray, nullptr, 0, 0, host(0), 8, 8, 1, cudaMemcpyDefault);
  COMPARE(cudaMemcpy2DToArrayAsync, array(0), 0, 0, nullptr, 8, 8, 1, cudaMemcpyDefault, nullptr);
  COMPARE(cudaMemcpy2DFromArray, host(0), 8, nullptr, 0, 0, 8, 2, cudaMemcpyDeviceToHost);
  COMPARE(cudaMemcpy2DFromArray, host(0), 8, array(0), 0, 0, 8, 2, cudaMemcpyDeviceToHost);
}

TEST_F(ShapedCopies, AcrossRowsDoWhatNvidiasDo) {
  for (int round = 0; round < 100; ++round) {
    const size_t count = Pick({0, 4, 6, 64, 100, 256, 512, 516});
    const size_t x = Pick({0, 0, 8, 60, 64});
    const size_t y = Pick({0, 0, 2});
    // For an unknown kind, NVIDIA's reports success and copies nothing.
    const cudaMemcpyKind kind = std::min(Kind(), cudaMemcpyDefault);
    COMPARE(cudaMemcpyToArray, array(1), x, y, Memory(0), count, kind);
    COMPARE(cudaMemcpyFromArray, Memory(1), array(0), x, y, count, kind);
    COMPARE(cudaMemcpyArrayToArray, array(1), x, y, array(0), Pick({0, 12}), 1, count, Kind());
  }
  COMPARE(cudaMemcpyToArrayAsync, array(1), 8, 1, host(0), 200, cudaMemcpyHostToDevice, nullptr);
  COMPARE(cudaMemcpyFromArrayAsync, host(1), array(0), 8, 1, 200, cudaMemcpyDeviceToHost, nullptr);
}

TEST_F(ShapedCopies, In3DDoWhatNvidiasDo) {
  for (int round = 0; round < 500; ++round) {
    const cudaMemcpy3DParms p =
        Random3D({nullptr, nullptr, array(0)}, {nullptr, nullptr, array(1)});
    COMPARE(cudaMemcpy3D, &p);
  }
  EXPECT_AS_NVIDIA(cudaMemcpy3D, nullptr);
}

// A node shows exactly what the driver was given.
TEST_F(ShapedCopies, NodesHoldWhatNvidiasHold) {
  SKIP_ON_CPU("compressed arrays");
  const Array volume(kFloat, {16, 8, 4});
  const Array bytes(kByte, {16, 8, 4});
  const Array compressed(kCompressed, {16, 8, 4});
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  ASSERT_OK(cudaGraphCreate(&graph, 0));
  for (int round = 0; round < 3000; ++round) {
    const cudaMemcpy3DParms p = Random3D({nullptr, nullptr, volume, compressed},
                                         {nullptr, nullptr, volume, bytes, compressed});
    const auto held = [&](auto add, auto get) {
      cudaGraphNode_t node = nullptr;
      if (const cudaError_t error = add(&node, graph, nullptr, 0, &p)) return Line("error", error);
      CUDA_MEMCPY3D d{};
      cudaMemcpy3DParms back{};
      CU(cuGraphMemcpyNodeGetParams)(node, &d);
      get(node, &back);
      return Line(d.srcMemoryType, d.srcXInBytes, d.srcY, d.srcPitch, d.srcHeight, "/",
                  d.dstMemoryType, d.dstXInBytes, d.dstY, d.dstPitch, d.dstHeight, "/",
                  d.WidthInBytes, d.Height, d.Depth, Show3D(back), back.srcPtr.xsize);
    };
    sweep_.Compare(
        Line(Show3D(p), "compressed", p.srcArray == compressed, p.dstArray == compressed),
        held(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeGetParams),
        held(NVIDIA(cudaGraphAddMemcpyNode), NVIDIA(cudaGraphMemcpyNodeGetParams)));
  }
}

TEST_F(ShapedCopies, BetweenPeersDoWhatNvidiasDo) {
  for (const int peer : {0, -1, 99}) {
    for (const size_t count : {0, 100}) {
      COMPARE(cudaMemcpyPeer, device(1), 0, device(0), peer, count);
      COMPARE(cudaMemcpyPeerAsync, device(1), peer, device(0), 0, count, nullptr);
      const cudaMemcpy3DPeerParms p{
          array(0), {1, 1, 0},         {}, peer, nullptr, {2, 0, 0}, {device(1), 64, 0, 8},
          0,        {count / 10, 3, 1}};
      sweep_.Compare(Line("3D", peer, count), Effect([&] { return cudaMemcpy3DPeer(&p); }),
                     Effect([&] { return NVIDIA(cudaMemcpy3DPeer)(&p); }));
      sweep_.Compare(Line("3D async", peer, count),
                     Effect([&] { return cudaMemcpy3DPeerAsync(&p); }),
                     Effect([&] { return NVIDIA(cudaMemcpy3DPeerAsync)(&p, nullptr); }));
    }
  }
}

}  // namespace
}  // namespace mycudart::test
