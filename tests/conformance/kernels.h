// The conformance suite's device code. To a plain C++ compiler, a kernel is its stub.
#pragma once
#include <cuda_runtime.h>

namespace mycudart::test {

// kernels.cu has no variables, so our runtime starts it as a module.
__global__ void Store(int* out, int value);
__global__ void Add(int* value, int amount);
__global__ void Fault();
__global__ void ReportShape(unsigned* out);  // Grid, block and dynamic shared bytes: 7 numbers.
__global__ void ReportCluster(unsigned* out);
__global__ void MarkSm(int* marks);                // Sets the mark of the SM that it runs on to 1.
__global__ void Bounded();                         // To 64 threads.
__global__ void CountAcrossGrid(int* counter);     // Needs a cooperative launch.
__global__ void AwaitRelease(volatile int* flag);  // Gives up after five seconds.
__global__ void Configured(int* out);              // For tests that set attributes.

__global__ void Fetch(float* out, cudaTextureObject_t texture, float x, float y, float level);
__global__ void FetchLinear(int* out, cudaTextureObject_t texture, int index);
__global__ void WriteSurface(cudaSurfaceObject_t surface, int x, int y, float value);
__global__ void CountDown(int* left, cudaGraphConditionalHandle more);

struct Large {
  unsigned char bytes[5000];
};
__global__ void SumArguments(int* out, char small, Large large, double wide);

// These use <<<>>>.
void LaunchStore(int* out, int value, cudaStream_t stream = nullptr);
void LaunchNested(int* out,
                  int depth);  // Sets out[i] to the block size of launch i, which is i + 1.

// variables.cu. A variable's host address means something only in the file that defines it.
__global__ void Increment(int* out);   // Of Counter, which starts at 40.
__global__ void CountCalls(int* out);  // In a static local.
__global__ void SumTable(int* out);
__global__ void DoubleManaged();
const void* Counter();
const void* Table();  // Four __constant__ ints, which start as 1, 2, 3, 4.
int& Managed();       // Starts at 7.

}  // namespace mycudart::test
