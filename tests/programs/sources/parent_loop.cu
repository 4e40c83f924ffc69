// A loop of kernels that launch others.
__global__ void child() {}
// NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, from how clang expands this launch.
__global__ void parent() { child<<<1, 1>>>(); }

int main() {
  for (int i = 0; i < 1000; ++i) parent<<<1, 1>>>();
  return cudaDeviceSynchronize();
}
