// What only CUDA 13 has.
#include "conformance/conformance.h"

#if CUDART_VERSION >= 13000
namespace mycudart::test {
namespace {

using Cuda13 = OnGpu;

TEST_F(Cuda13, AtomicCapabilitiesAreNvidias) {
  SKIP_ON_CPU("the queries of atomic capabilities");
  const cudaAtomicOperation operation = cudaAtomicOperationCAS;
  unsigned ours = 1;
  unsigned theirs = 2;
  EXPECT_OK(cudaDeviceGetHostAtomicCapabilities(&ours, &operation, 1, 0));
  EXPECT_OK(NVIDIA(cudaDeviceGetHostAtomicCapabilities)(&theirs, &operation, 1, 0));
  EXPECT_EQ(ours, theirs);
  EXPECT_AS_NVIDIA(cudaDeviceGetHostAtomicCapabilities, &ours, &operation, 1, 99);
  EXPECT_AS_NVIDIA(cudaDeviceGetHostAtomicCapabilities, nullptr, &operation, 1, 0);
  for (const int peer : {0, -1, 99})
    EXPECT_AS_NVIDIA(cudaDeviceGetP2PAtomicCapabilities, &ours, &operation, 1, 0, peer);
}

TEST_F(Cuda13, TheLogHearsOfWhatTheDriverRefuses) {
  SKIP_ON_CPU("the driver's log");
  std::string heard;
  cudaLogsCallbackHandle handle = nullptr;
  cudaLogIterator from = 0;
  void* pointer = nullptr;
  ASSERT_OK(cudaFree(nullptr));
  ASSERT_OK(cudaLogsCurrent(&from, 0));
  const auto callback = [](void* text, cudaLogLevel, char* message, size_t length) {
    static_cast<std::string*>(text)->append(message, length);
  };
  ASSERT_OK(cudaLogsRegisterCallback(callback, &heard, &handle));
  cudaMemcpy(&from, &from, 1, Bad<cudaMemcpyKind>());
  EXPECT_EQ(heard, "");
  cudaMalloc(&pointer, size_t{1} << 50);
  EXPECT_THAT(heard, HasSubstr("OUT_OF_MEMORY"));
  EXPECT_OK(cudaLogsUnregisterCallback(handle));

  std::string dumped(4096, '\0');
  size_t size = dumped.size();
  const TemporaryFolder folder;
  EXPECT_OK(cudaLogsDumpToMemory(&from, dumped.data(), &size, 0));
  EXPECT_THAT(dumped, HasSubstr("OUT_OF_MEMORY"));
  EXPECT_OK(cudaLogsDumpToFile(nullptr, (folder / "log").c_str(), 0));
  EXPECT_THAT(ReadFile(folder / "log"), HasSubstr("OUT_OF_MEMORY"));
  EXPECT_AS_NVIDIA(cudaLogsRegisterCallback, nullptr, nullptr, &handle);
  EXPECT_AS_NVIDIA(cudaLogsCurrent, &from, 1);
}

TEST_F(Cuda13, BatchesCopyEachPart) {
  const Stream stream;
  const std::vector<int> source = Iota(8);
  const Buffer out(8);
  void* dsts[] = {out.get(), out.get() + 2};
  const void* srcs[] = {&source[6], &source[1]};
  size_t sizes[] = {8, 4};
  size_t start = 0;
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  EXPECT_OK(cudaMemcpyBatchAsync(dsts, srcs, sizes, 2, &attributes, &start, 1, stream));

  cudaMemcpy3DBatchOp copy{};
  copy.src = {cudaMemcpyOperandTypePointer, {.ptr = {const_cast<int*>(&source[3]), 8, 2, {}}}};
  copy.dst = {cudaMemcpyOperandTypePointer, {.ptr = {out.get() + 4, 4, 2, {}}}};
  copy.extent = {4, 2, 1};
  copy.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  EXPECT_OK(cudaMemcpy3DBatchAsync(1, &copy, 0, stream));
  EXPECT_THAT(out.Values(), ElementsAre(6, 7, 1, 0, 3, 5, 0, 0));

  EXPECT_EQ(cudaMemcpyBatchAsync(dsts, srcs, sizes, 0, &attributes, &start, 1, stream),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyBatchAsync(dsts, srcs, sizes, 2, &attributes, &start, 1, nullptr),
            cudaErrorInvalidValue);
  EXPECT_AS_NVIDIA(cudaMemcpy3DBatchAsync, 0, &copy, 0, stream);
  EXPECT_AS_NVIDIA(cudaMemcpy3DBatchAsync, 1, &copy, 1, stream);
}

}  // namespace
}  // namespace mycudart::test
#endif
