// Assertions about CUDA calls, and the way to the real driver.
#pragma once
#include <cuda.h>
#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/settings.h"

#define EXPECT_OK(call) EXPECT_EQ(static_cast<int>(call), 0)
#define ASSERT_OK(call) ASSERT_EQ(static_cast<int>(call), 0)

// A driver function, in a program that must also start where there is no driver.
#define CU(name) reinterpret_cast<decltype(&(name))>(::mycudart::test::FindInDriver(CU_TEXT(name)))
#define CU_TEXT(name) #name

namespace mycudart::test {

void* FindInDriver(const char* name);

inline bool IsUnderShim() { return FindInDriver("mycudartLayers3") != nullptr; }

inline bool IsOnCpu() { return IsCpuDeviceChosen(); }

// 10 x major + minor of the first GPU, or 0 if this machine has none. With
// MYCUDART_TEST_NEEDS_GPU=1, that fails the test.
int GpuArchitecture();

}  // namespace mycudart::test

#define SKIP_WITHOUT_GPU() \
  if (::mycudart::test::GpuArchitecture() == 0) GTEST_SKIP() << "This machine has no GPU."

#define SKIP_ON_CPU(what_it_lacks) \
  if (::mycudart::test::IsOnCpu()) GTEST_SKIP() << "The CPU device lacks " what_it_lacks "."
