
#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Devices = OnGpu;

int Count() {
  int count = 0;
  EXPECT_OK(cudaGetDeviceCount(&count));
  return count;
}

TEST_F(Devices, PropertiesEqualNvidiasInEveryByte) {
  std::vector<unsigned char> expected(sizeof(cudaDeviceProp), 0xAB);
  std::vector<unsigned char> actual = expected;
  ASSERT_OK(NVIDIA(cudaGetDeviceProperties)(reinterpret_cast<cudaDeviceProp*>(expected.data()), 0));
  ASSERT_OK(cudaGetDeviceProperties(reinterpret_cast<cudaDeviceProp*>(actual.data()), 0));
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_EQ(actual[i], expected[i]) << "at byte " << i;
}

TEST_F(Devices, AttributesEqualTheDrivers) {
  for (int attribute = 1; attribute < cudaDevAttrMax; ++attribute) {
    int expected = -1;
    int actual = -2;
    // A driver that is older than the toolkit refuses the newest.
    const int result =
        CU(cuDeviceGetAttribute)(&expected, static_cast<CUdevice_attribute>(attribute), 0);
    EXPECT_TRUE(result == 0 || IsDriverOlderThanToolkit()) << attribute;
    EXPECT_EQ(cudaDeviceGetAttribute(&actual, static_cast<cudaDeviceAttr>(attribute), 0), result);
    EXPECT_TRUE(result != 0 || actual == expected) << attribute;
  }
  int value = 0;
  EXPECT_EQ(cudaDeviceGetAttribute(&value, Bad<cudaDeviceAttr>(0), 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0), cudaErrorInvalidValue);
}

TEST_F(Devices, BadOrdinalsAreRefused) {
  for (int device : {-1, Count()}) {
    cudaDeviceProp properties{};
    int value = 0;
    char id[32];
    EXPECT_EQ(cudaSetDevice(device), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaInitDevice(device, 0, 0), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaGetDeviceProperties(&properties, device), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, device), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaDeviceGetPCIBusId(id, sizeof id, device), cudaErrorInvalidDevice);
    EXPECT_EQ(cudaSetValidDevices(&device, 1), cudaErrorInvalidDevice);
  }
}

TEST_F(Devices, NullOutputsAreRefused) {
  const cudaDeviceProp wanted{};
  EXPECT_EQ(cudaGetDeviceCount(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetDevice(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetDeviceFlags(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetDeviceProperties(nullptr, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaChooseDevice(nullptr, &wanted), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceGetLimit(nullptr, cudaLimitStackSize), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceGetCacheConfig(nullptr), cudaErrorInvalidValue);
  EXPECT_OK(cudaDeviceGetStreamPriorityRange(nullptr, nullptr));
}

TEST_F(Devices, ValidDeviceListsAreChecked) {
  int devices[] = {0, 0};
  EXPECT_OK(cudaSetValidDevices(devices, 1));
  EXPECT_OK(cudaSetValidDevices(nullptr, 0));
  EXPECT_EQ(cudaSetValidDevices(nullptr, 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaSetValidDevices(devices, -1), cudaErrorInvalidValue);
}

TEST_F(Devices, APciBusIdLeadsBackToItsDevice) {
  char id[32];
  int device = -1;
  ASSERT_OK(cudaDeviceGetPCIBusId(id, sizeof id, 0));
  EXPECT_OK(cudaDeviceGetByPCIBusId(&device, id));
  EXPECT_EQ(device, 0);
  EXPECT_EQ(cudaDeviceGetByPCIBusId(&device, "nonsense"), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceGetByPCIBusId(&device, "fffe:fe:1e.0"), cudaErrorInvalidDevice);
}

TEST_F(Devices, ChooseDeviceAlwaysChoosesOne) {
  cudaDeviceProp wanted{};
  wanted.major = 99;
  int device = -1;
  EXPECT_OK(cudaChooseDevice(&device, &wanted));
  EXPECT_EQ(device, 0);
}

TEST_F(Devices, LimitsAndCacheConfigReadBackUntilAReset) {
  IN_OWN_PROCESS();
  size_t stack = 0;
  cudaFuncCache cache{};
  const auto read = [&] {
    EXPECT_OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    EXPECT_OK(cudaDeviceGetCacheConfig(&cache));
    return std::pair(stack, cache);
  };
  const auto before = read();
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  EXPECT_OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  EXPECT_EQ(read(), std::pair(size_t{2048}, cudaFuncCachePreferL1));
  EXPECT_EQ(cudaDeviceSetLimit(Bad<cudaLimit>(), 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceSetCacheConfig(Bad<cudaFuncCache>()), cudaErrorInvalidValue);
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(read(), before);
}

TEST_F(Devices, TheRarerCallsAnswerAsNvidias) {
  cudaSharedMemConfig banks{};
  EXPECT_OK(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeFourByte));
  EXPECT_OK(cudaDeviceGetSharedMemConfig(&banks));
  EXPECT_EQ(banks, cudaSharedMemBankSizeFourByte);
  EXPECT_OK(cudaFuncSetSharedMemConfig(Func(Store), cudaSharedMemBankSizeDefault));
  EXPECT_AS_NVIDIA(cudaDeviceSetSharedMemConfig, Bad<cudaSharedMemConfig>());
  EXPECT_AS_NVIDIA(cudaDeviceFlushGPUDirectRDMAWrites,
                   cudaFlushGPUDirectRDMAWritesTargetCurrentDevice,
                   cudaFlushGPUDirectRDMAWritesToOwner);
  EXPECT_AS_NVIDIA(cudaDeviceGetNvSciSyncAttributes, nullptr, 0, cudaNvSciSyncAttrSignal);
}

TEST_F(Devices, NotificationsCanBeRegistered) {
  const auto callback = [](cudaAsyncNotificationInfo_t*, void*, cudaAsyncCallbackHandle_t) {};
  cudaAsyncCallbackHandle_t handle = nullptr;
  const cudaError_t expected =
      NVIDIA(cudaDeviceRegisterAsyncNotification)(0, callback, nullptr, &handle);
  ASSERT_EQ(cudaDeviceRegisterAsyncNotification(0, callback, nullptr, &handle), expected);
  if (expected == cudaSuccess) {
    EXPECT_OK(cudaDeviceUnregisterAsyncNotification(0, handle));
  }
  EXPECT_AS_NVIDIA(cudaDeviceRegisterAsyncNotification, 99, callback, nullptr, &handle);
  EXPECT_AS_NVIDIA(cudaDeviceRegisterAsyncNotification, 0, nullptr, nullptr, &handle);
}

TEST_F(Devices, ADeviceIsNotItsOwnPeer) {
  int value = -1;
  EXPECT_OK(cudaDeviceCanAccessPeer(&value, 0, 0));
  EXPECT_EQ(value, 0);
  for (const int peer : {0, -1, 99}) {
    SCOPED_TRACE(peer);
    EXPECT_AS_NVIDIA(cudaDeviceCanAccessPeer, &value, 0, peer);
    EXPECT_AS_NVIDIA(cudaDeviceEnablePeerAccess, peer, 0);
    EXPECT_AS_NVIDIA(cudaDeviceDisablePeerAccess, peer);
    EXPECT_AS_NVIDIA(cudaDeviceGetP2PAttribute, &value, cudaDevP2PAttrAccessSupported, 0, peer);
  }
  EXPECT_AS_NVIDIA(cudaDeviceCanAccessPeer, nullptr, 0, 0);
  EXPECT_AS_NVIDIA(cudaDeviceEnablePeerAccess, 0, 1);
}

}  // namespace
}  // namespace mycudart::test
