#include "conformance/graphs.h"
#include "support/fixtures.h"
#include "support/registered.h"

extern "C" {
cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t, cudaStreamCaptureMode);
cudaError_t cudaStreamEndCapture_ptsz(cudaStream_t, cudaGraph_t*);
cudaError_t cudaMemsetAsync_ptsz(void*, int, size_t, cudaStream_t);
}

namespace mycudart::test {
namespace {

using Capture = OnGpu;

cudaStreamCaptureStatus StatusOf(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  EXPECT_OK(cudaStreamIsCapturing(stream, &status));
  return status;
}

TEST_F(Capture, RecordsWorkInPlaceOfDoingIt) {
  const Buffer value;
  const Stream stream;
  const Graph graph(stream, [&] {
    EXPECT_EQ(StatusOf(stream), cudaStreamCaptureStatusActive);
    EXPECT_OK(Launch(Config(1, 1, 0, stream), Add, value.get(), 3));
  });
  EXPECT_EQ(StatusOf(stream), cudaStreamCaptureStatusNone);
  EXPECT_EQ(value.Value(), 0);
  const Exec exec(graph);
  exec.Run();
  exec.Run();
  EXPECT_EQ(value.Value(), 6);
}

TEST_F(Capture, AllowsAFirstLoadAndMapsTheNodeBackToItsStub) {
  IN_OWN_PROCESS();  // NVIDIA's runtime may answer with a stub that an earlier test unregistered.
  const Buffer out;
  const Stream stream;
  for (const char* fixture : {"plain_ptx", "static_local"}) {
    const Registered namesake(Fixture(fixture));
    const Registered binary(Fixture(fixture));
    ASSERT_OK(namesake.Launch(out.get()));
    const Graph graph(stream, [&] {
      cudaKernel_t kernel = nullptr;
      EXPECT_OK(binary.Launch(out.get(), stream));
      EXPECT_OK(kCuda13 ? cudaGetKernel(&kernel, binary.stub()) : cudaSuccess);
      EXPECT_OK(binary.Launch(out.get(), stream));
    });
    ASSERT_EQ(graph.Nodes().size(), 2);
    for (cudaGraphNode_t node : graph.Nodes()) {
      cudaKernelNodeParams parameters{};
      EXPECT_OK(cudaGraphKernelNodeGetParams(node, &parameters));
      EXPECT_EQ(parameters.func, binary.stub());
    }
    Exec(graph).Run();
  }
}

TEST_F(Capture, OnlyErrorsThatTheDriverFindsSpoilIt) {
  const Buffer value;
  const Stream stream;
  const auto after = [&](const std::function<void()>& action) {
    Owned<cudaGraph_t, cudaGraphDestroy> graph;
    EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    action();
    return cudaStreamEndCapture(stream, &graph);
  };
  void* pointer = nullptr;
  cudaFuncAttributes attributes{};
  EXPECT_OK(
      after([&] { cudaMemcpyAsync(value.get(), value.get(), 4, Bad<cudaMemcpyKind>(), stream); }));
  EXPECT_OK(after([&] { cudaLaunchKernel(pointer, 1, 1, nullptr, 0, stream); }));
  EXPECT_OK(after([&] {
    EXPECT_OK(cudaMalloc(&pointer, 0));
    EXPECT_OK(cudaSetDevice(0));
    EXPECT_OK(cudaGetSymbolAddress(&pointer, Counter()));
    EXPECT_OK(cudaFuncGetAttributes(&attributes, Func(ReportShape)));
  }));
  EXPECT_EQ(after([&] { Launch(Config(0, 1, 0, stream), Bounded); }),
            kCuda13 ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
  EXPECT_EQ(after([] { cudaFree(nullptr); }), cudaErrorStreamCaptureInvalidated);
  EXPECT_OK(after([] {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EXPECT_EQ(mode, cudaStreamCaptureModeGlobal);
    EXPECT_OK(cudaFree(nullptr));
    EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
  }));
}

TEST_F(Capture, ShowsHowManyOperationsACallIs) {
  const Buffer<char> memory(256);
  const Stream stream;
  const auto nodes = [&](cudaExtent extent) {
    return Graph(stream,
                 [&] { EXPECT_OK(cudaMemset3DAsync({memory.get(), 8, 8, 4}, 0, extent, stream)); })
        .Nodes()
        .size();
  };
  EXPECT_EQ(nodes({4, 4, 3}), 1);
  EXPECT_EQ(nodes({4, 2, 3}), 3);
  EXPECT_EQ(nodes({0, 2, 3}), 0);

  char host[16] = {};
  cudaMemcpy3DParms copy{};
  const Graph graph(
      stream, [&] { EXPECT_OK(cudaMemcpyAsync(host, host + 8, 8, cudaMemcpyHostToHost, stream)); });
  EXPECT_OK(cudaGraphMemcpyNodeGetParams(graph.Nodes().at(0), &copy));
  EXPECT_EQ(std::pair(copy.kind, copy.srcPtr.pitch), std::pair(cudaMemcpyHostToHost, size_t{8}));
}

TEST_F(Capture, ContinuesAGraphAndLetsItsDependenciesBeChanged) {
  const Buffer value;
  const Stream stream;
  const Graph graph;
  cudaGraphNode_t first = nullptr;
  ASSERT_OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
  ASSERT_OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1,
                                          cudaStreamCaptureModeThreadLocal));
  LaunchStore(value.get(), 1, stream);
  EXPECT_OK(cudaStreamUpdateCaptureDependencies(stream, &first, nullptr, 1,
                                                cudaStreamSetCaptureDependencies));

  cudaStreamCaptureStatus status{};
  unsigned long long id = 0;
  cudaGraph_t capturing = nullptr;
  const cudaGraphNode_t* after = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  size_t count = 0;
  ASSERT_OK(cudaStreamGetCaptureInfo(stream, &status, &id, &capturing, &after, &edges, &count));
  EXPECT_EQ(std::tuple(status, capturing, count, after[0]),
            std::tuple(cudaStreamCaptureStatusActive, cudaGraph_t{graph}, 1, first));
  EXPECT_OK(cudaStreamEndCapture(stream, &capturing));
  EXPECT_EQ(graph.Nodes().size(), 2);
}

TEST_F(Capture, WorksOnThePerThreadStreamButNotTheLegacyOne) {
  const Buffer value;
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);
  ASSERT_OK(cudaStreamBeginCapture_ptsz(nullptr, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMemsetAsync_ptsz(value.get(), 1, 1, nullptr));
  ASSERT_OK(cudaStreamEndCapture_ptsz(nullptr, &graph));
  EXPECT_EQ(value.Value(), 0);
  Exec(graph).Run();
  EXPECT_EQ(value.Value(), 1);
}

TEST_F(Capture, Edges) {
  const Stream stream;
  cudaGraph_t graph = nullptr;
  EXPECT_AS_NVIDIA(cudaStreamEndCapture, stream, &graph);
  EXPECT_AS_NVIDIA(cudaStreamBeginCapture, stream, Bad<cudaStreamCaptureMode>());
  EXPECT_AS_NVIDIA(cudaStreamIsCapturing, stream, nullptr);
  EXPECT_AS_NVIDIA(cudaStreamGetCaptureInfo, stream, nullptr, nullptr, nullptr, nullptr, nullptr,
                   nullptr);
  EXPECT_AS_NVIDIA(cudaStreamUpdateCaptureDependencies, stream, nullptr, nullptr, 0, 0);
}

}  // namespace
}  // namespace mycudart::test
