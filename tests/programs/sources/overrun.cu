// With an argument, writes past the end of an allocation. It also resets the device and goes on.
__global__ void store(int* values, int index) { values[index] = 1; }

int main(int argc, char** /*argv*/) {
  for (int round = 0; round < 2; ++round) {
    int* values = nullptr;
    cudaMalloc(&values, 4 * sizeof(int));
    store<<<1, 1>>>(values, argc > 1 ? 4 : 3);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    cudaFree(values);
    cudaDeviceReset();
  }
  return 0;
}
