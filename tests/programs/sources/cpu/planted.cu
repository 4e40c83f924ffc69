// Mistakes that `mycudart debug --cpu` has to name, each with its mended twin.
//
//   planted NAME [mended]
//
// The line of each has a comment with its name and the kind of finding.
#include <cstdio>
#include <cstring>
#include <vector>

// The kernels mix signed and unsigned indices, as most do.
// NOLINTBEGIN(bugprone-narrowing-conversions,bugprone-signed-char-misuse)

constexpr int kCount = 256;
constexpr unsigned kFull = 0xFFFFFFFF;

// Device memory, zeroed unless it is to stay unset. It is read back at its end.
template <typename T = int>
struct Buffer {
  explicit Buffer(size_t size = kCount, bool is_set = true) : count(size) {
    cudaMalloc(&data, count * sizeof(T));
    if (is_set) cudaMemset(data, 0, count * sizeof(T));
    cudaDeviceSynchronize();
  }
  ~Buffer() {
    cudaDeviceSynchronize();
    cudaMemcpy(std::vector<T>(count).data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    cudaFree(data);
  }
  operator T*() const { return data; }

  size_t count;
  T* data = nullptr;
};

struct Stream {
  explicit Stream(unsigned flags = cudaStreamDefault) { cudaStreamCreateWithFlags(&handle, flags); }
  ~Stream() { cudaStreamDestroy(handle); }
  operator cudaStream_t() const { return handle; }

  cudaStream_t handle = nullptr;
};

__device__ int Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void Number(int* out) { out[Index()] = Index() + 1; }

// ---- Bounds

__global__ void NoBoundsCheck(int* out, int count, bool mended) {
  if (!mended || Index() < count) out[Index()] = 1;  // no_bounds_check: out of bounds
}
__global__ void OneByteOver(char* text, int length) {
  text[length] = 0;  // one_byte_over: out of bounds
}
__global__ void LeftNeighbour(const int* in, int* out, bool mended) {
  if (!mended || Index() > 0) out[Index()] = in[Index() - 1];  // left_neighbour: out of bounds
}
__global__ void SizeInElements(int* out) {
  out[Index()] = 1;  // size_in_elements: out of bounds
}
__global__ void IntoNextArray(int* out, int extra) {
  __shared__ int first[32], second[32];
  second[threadIdx.x] = 1;
  first[threadIdx.x] = 2;
  __syncthreads();
  first[threadIdx.x + extra] = 3;  // into_next_array: out of bounds
  __syncthreads();
  out[Index()] = first[31 - threadIdx.x] + second[31 - threadIdx.x];
}
__global__ void SharedByteOver(int* out, int last) {
  __shared__ char letters[5];
  if (threadIdx.x <= last) letters[threadIdx.x] = threadIdx.x;  // shared_byte_over: out of bounds
  __syncthreads();
  out[Index()] = letters[threadIdx.x % 5];
}
__global__ void DynamicInElements(int* out) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = 1;  // dynamic_in_elements: out of bounds
  __syncthreads();
  out[Index()] = dynamic[0];
}
__global__ void AfterFree(int* out) {
  out[Index()] = 1;  // after_free: use after free
}
__global__ void WideLoad(const float* in, float4* out) {
  *out = *reinterpret_cast<const float4*>(in);  // wide_load: misaligned
}
__global__ void HostPointer(int* out) {
  out[0] = 1;  // host_pointer: host pointer
}
__global__ void NullPointer(int* out) {
  out[Index()] = 1;  // null_pointer: null pointer
}
__device__ __noinline__ int Recurse(int depth) {
  volatile int room[16];
  room[depth % 16] = depth;
  return depth == 0 ? 0 : Recurse(depth - 1) ^ room[depth % 16];  // deep_recursion: stack overflow
}
__global__ void DeepRecursion(int* out) { out[0] = Recurse(out[0] + 100); }

// ---- Unset memory

__global__ void NeverCopied(const int* in, int* out) {
  out[Index()] = in[Index()] + 1;  // never_copied: unset memory
}
__global__ void CopyInElements(const int* in, int* out) {
  out[Index()] = 2 * in[Index()];  // copy_in_elements: unset memory
}
__global__ void UnzeroedCounter(int* counter) {
  atomicAdd(counter, 1);  // unzeroed_counter: unset memory
}
__global__ void UnzeroedBins(int* out, bool mended) {
  __shared__ int bins[32];
  if (mended) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % 4], 1);  // unzeroed_bins: unset memory
  __syncthreads();
  out[Index()] = bins[threadIdx.x];
}
__global__ void PartialTile(int* out, int count, bool mended) {
  __shared__ int tile[64];
  if (mended || threadIdx.x < count) tile[threadIdx.x] = threadIdx.x < count;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  out[Index()] = tile[threadIdx.x] + tile[threadIdx.x + 32];  // partial_tile: unset memory
}
__global__ void UnsetIndex(const int* indices, int* out) {
  atomicAdd(&out[indices[Index()] & 7], 1);  // unset_index: unset memory
}
__global__ void UnsetFlag(const int* flag) {
  if (*flag == 7) printf("seven\n");  // unset_flag: unset memory
}

// ---- Races

__global__ void NoBarrier(int* out, bool mended) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;  // no_barrier: race
  if (mended) __syncthreads();
  out[Index()] = tile[63 - threadIdx.x];
}
__global__ void NoSecondBarrier(int* out, int rounds, bool mended) {
  __shared__ int tile[64];
  int sum = 0;
  for (int round = 0; round < rounds; ++round) {
    tile[threadIdx.x] = threadIdx.x + round;  // no_second_barrier: race
    __syncthreads();
    sum += tile[63 - threadIdx.x];
    if (mended) __syncthreads();
  }
  out[Index()] = sum;
}
__global__ void WarpInStep(int* out, int first_step, bool mended) {
  __shared__ int sums[32];
  sums[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (int step = first_step; step > 0; step /= 2) {
    if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];  // warp_in_step: race
    if (mended) __syncwarp();
  }
  if (threadIdx.x == 0) out[0] = sums[0];
}
__global__ void ScanInPlace(int* out, bool mended) {
  __shared__ int sums[32];
  sums[threadIdx.x] = threadIdx.x + 1;
  __syncthreads();
  const int left = threadIdx.x > 0 ? sums[threadIdx.x - 1] : 0;
  if (mended) __syncthreads();
  sums[threadIdx.x] += left;  // scan_in_place: race
  __syncthreads();
  out[Index()] = sums[31 - threadIdx.x];
}
__global__ void EarlyAtomic(int* out, bool mended) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;  // early_atomic: race
  if (mended) __syncthreads();
  atomicAdd(&total, 1);
  __syncthreads();
  out[Index()] = total;
}
__global__ void PlainCounter(int* counter, bool mended) {
  if (mended) return void(atomicAdd(counter, 1));
  *counter += 1;  // plain_counter: race
}
__global__ void SumOfBlocks(int* total, bool mended) {
  if (threadIdx.x != 0) return;
  if (mended) return void(atomicAdd(total, blockIdx.x + 1));
  *total += blockIdx.x + 1;  // sum_of_blocks: race
}
__global__ void StencilInPlace(const int* in, int* out) {
  out[Index()] = in[Index()] + in[(Index() + 1) % kCount];  // stencil_in_place: race
}
__global__ void NoFence(int* parts, unsigned* done, int* out, bool mended) {
  parts[blockIdx.x] = blockIdx.x + 1;  // no_fence: race
  if (mended) __threadfence();
  if (atomicInc(done, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  for (int i = 0; i < gridDim.x; ++i) *out += parts[i];
  *done = 0;
}
__global__ void Produce(int* out, int salt) {
  out[Index()] = Index() + salt;  // two_streams, early_copy, non_blocking, early_event: race
}
__global__ void Consume(const int* in, int* out) { out[Index()] = in[Index()]; }

// ---- Barriers and masks

__global__ void BarrierInBranch(int* out, bool mended) {
  if (!mended && threadIdx.x < 32) {
    atomicAdd(out, 1);
    __syncthreads();  // barrier_in_branch: barrier
    atomicAdd(out + 1, 1);
  }
  __syncthreads();
  atomicAdd(out + 2, 1);
}
__global__ void BarrierInLoop(int* out, int count, bool mended) {
  const int end = mended ? (count + 63) / 64 * 64 : count;
  for (int i = threadIdx.x; i < end; i += 64) {
    atomicAdd(out, i < count);
    __syncthreads();  // barrier_in_loop: barrier
  }
  atomicAdd(out + 1, 1);
  __syncthreads();
  atomicAdd(out + 2, 1);
}
__global__ void NotInMask(int* out, unsigned mask) {
  out[Index()] = __ballot_sync(mask, threadIdx.x % 2);  // not_in_mask: wrong mask
}
__global__ void ShuffleFromNobody(int* out, int count, bool mended) {
  if (!mended && threadIdx.x >= count) return;
  int sum = threadIdx.x < count;
  for (int step = 16; step > 0; step /= 2)
    sum += __shfl_down_sync(kFull, sum, step);  // shuffle_from_nobody: wrong mask
  if (threadIdx.x == 0) out[0] = sum;
}
__global__ void FullMaskInBranch(int* out, unsigned mask) {
  if (threadIdx.x < 16)
    out[Index()] = __shfl_xor_sync(mask, threadIdx.x, 1);  // full_mask_in_branch: deadlock
  __syncthreads();
  atomicAdd(out + 32, 1);
}
__global__ void LockKept(int* lock, int* total, bool mended) {
  while (atomicCAS(lock, 0, 1) != 0) continue;  // lock_kept: deadlock
  __threadfence();
  *total += 1;
  __threadfence();
  if (mended || Index() % 2 != 0) atomicExch(lock, 0);
}

// ---- With --nan

__global__ void ZeroOverZero(float* values, bool mended) {
  const float sum = values[0];
  values[1] = !mended || sum != 0 ? values[2] / sum : 0;  // zero_over_zero: nan
}
__global__ void NaiveSoftmax(float* values, float largest) {
  values[0] = expf(values[0] + 100 - largest);  // naive_softmax: nan
}
__global__ void LogOfZero(float* values, float least) {
  values[0] = logf(values[0] + least);  // log_of_zero: nan
}

// ---- What looks like a mistake, and is none

struct alignas(16) Padded {
  char tag;
  double value;
};
__global__ void SetMembers(Padded* out) {
  out[Index()].tag = 1;
  out[Index()].value = 2;
}
__global__ void CopyStructs(const Padded* in, Padded* out) { out[Index()] = in[Index()]; }
__global__ void RaiseFlag(int* flag) { *flag = 1; }
__global__ void OwnBytes(char* out) { out[Index()] = Index(); }
__global__ void AddBySwapping(unsigned* total) {
  unsigned old = *total, assumed;
  do {
    assumed = old;
    old = atomicCAS(total, assumed, assumed + 1);
  } while (old != assumed);
}
__global__ void EarlyReturn(int* out, int count) {
  __shared__ int tile[64];
  if (threadIdx.x >= count) return;
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[Index()] = tile[count - 1 - threadIdx.x];
}
__global__ void AwaitFlag(volatile int* flag, const int* in, int* out) {
  while (*flag == 0) continue;
  out[0] = in[0];
}

// NOLINTEND(bugprone-narrowing-conversions,bugprone-signed-char-misuse)

void Harmless() {
  const Buffer<Padded> first(64, false), second(64, false);
  SetMembers<<<1, 64>>>(first);
  CopyStructs<<<1, 64>>>(first, second);
  const Buffer<> a, b, flag;
  RaiseFlag<<<4, 64>>>(a);
  OwnBytes<<<4, 64>>>(Buffer<char>(kCount, false));
  AddBySwapping<<<4, 64>>>(Buffer<unsigned>());
  EarlyReturn<<<1, 64>>>(a, 40);

  // The host's waits and queries order streams, and so does a flag.
  const Stream one(cudaStreamNonBlocking), two(cudaStreamNonBlocking);
  cudaDeviceSynchronize();
  Produce<<<4, 64, 0, one>>>(a, 1);
  while (cudaStreamQuery(one) == cudaErrorNotReady) continue;
  Produce<<<4, 64, 0, two>>>(a, 2);
  cudaStreamSynchronize(two);
  AwaitFlag<<<1, 1, 0, one>>>(flag, a, b);
  Produce<<<4, 64, 0, two>>>(a, 3);
  cudaMemsetAsync(flag, 1, 4, two);
  {
    const Stream brief;
    cudaDeviceSynchronize();
    Produce<<<4, 64, 0, brief>>>(a, 4);
  }
  Consume<<<4, 64>>>(a, b);
}

int main(int count, char** words) {
  const bool mended = count > 2;
  const auto is = [=](const char* name) { return std::strcmp(words[1], name) == 0; };
  if (is("harmless")) Harmless();
  const Buffer<> a, b;
  std::vector<int> host(kCount, 1);
  const auto upload = [&](int* to, size_t bytes) {
    cudaMemcpy(to, host.data(), bytes, cudaMemcpyHostToDevice);
  };

  if (is("no_bounds_check")) NoBoundsCheck<<<4, 64>>>(Buffer<>(250), 250, mended);
  if (is("one_byte_over")) OneByteOver<<<1, 1>>>(Buffer<char>(5 + mended), 5);
  if (is("left_neighbour")) LeftNeighbour<<<4, 64>>>(a, b, mended);
  if (is("size_in_elements")) SizeInElements<<<4, 64>>>(Buffer<>(mended ? kCount : kCount / 4));
  if (is("into_next_array")) IntoNextArray<<<1, 32>>>(a, mended ? 0 : 1);
  if (is("shared_byte_over")) SharedByteOver<<<1, 32>>>(a, mended ? 4 : 5);
  if (is("dynamic_in_elements")) DynamicInElements<<<1, 64, mended ? 256 : 64>>>(a);
  if (is("after_free")) {
    int* const freed = Buffer<>();
    const Buffer<> successor;
    AfterFree<<<1, 32>>>(mended ? successor.data : freed);
  }
  if (is("wide_load"))
    WideLoad<<<1, 1>>>(Buffer<float>().data + (mended ? 4 : 1), Buffer<float4>());
  if (is("host_pointer")) HostPointer<<<1, 1>>>(mended ? a.data : host.data());
  if (is("null_pointer")) NullPointer<<<1, 32>>>(mended ? a.data : nullptr);
  if (is("deep_recursion")) {
    if (mended) cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10);
    DeepRecursion<<<1, 1>>>(a);
  }
  for (int i = 0; is("never_freed") && i < 3; ++i) {
    void* scratch = nullptr;
    cudaMalloc(&scratch, 1024);  // never_freed: leak
    if (mended || i == 2) cudaFree(scratch);
  }

  const Buffer<> unset(kCount, mended);
  if (is("never_copied")) NeverCopied<<<4, 64>>>(unset, a);
  if (is("copy_in_elements")) {
    const Buffer<> in(kCount, false);
    upload(in, mended ? kCount * sizeof(int) : kCount);
    CopyInElements<<<4, 64>>>(in, a);
  }
  if (is("unzeroed_counter")) UnzeroedCounter<<<4, 64>>>(unset);
  if (is("unzeroed_bins")) UnzeroedBins<<<1, 32>>>(a, mended);
  if (is("partial_tile")) PartialTile<<<1, 64>>>(a, 50, mended);
  if (is("unset_index")) UnsetIndex<<<1, 32>>>(unset, a);
  if (is("unset_flag")) UnsetFlag<<<1, 1>>>(unset);

  if (is("no_barrier")) NoBarrier<<<1, 64>>>(a, mended);
  if (is("no_second_barrier")) NoSecondBarrier<<<1, 64>>>(a, 3, mended);
  if (is("warp_in_step")) WarpInStep<<<1, 32>>>(a, 16, mended);
  if (is("scan_in_place")) ScanInPlace<<<1, 32>>>(a, mended);
  if (is("early_atomic")) EarlyAtomic<<<1, 64>>>(a, mended);
  if (is("plain_counter")) PlainCounter<<<1, 64>>>(a, mended);
  if (is("sum_of_blocks")) SumOfBlocks<<<4, 64>>>(a, mended);
  if (is("stencil_in_place")) {
    Number<<<4, 64>>>(a);
    StencilInPlace<<<4, 64>>>(a, mended ? b : a);
  }
  if (is("no_fence")) NoFence<<<8, 1>>>(a, Buffer<unsigned>(), b, mended);

  const Stream one, two, alone(mended ? cudaStreamDefault : cudaStreamNonBlocking);
  cudaEvent_t event;
  cudaEventCreate(&event);
  if (is("two_streams") || is("early_event")) {
    if (is("early_event")) cudaEventRecord(event, one);
    Produce<<<4, 64, 0, one>>>(a, 1);
    if (mended) cudaEventRecord(event, one);
    cudaStreamWaitEvent(two, event);
    Consume<<<4, 64, 0, two>>>(a, b);
  }
  if (is("early_copy")) {
    Produce<<<4, 64, 0, one>>>(a, 1);
    cudaMemcpyAsync(host.data(), a, kCount * sizeof(int), cudaMemcpyDeviceToHost,
                    mended ? one : two);
  }
  if (is("non_blocking")) {
    cudaMemset(a, 0, kCount * sizeof(int));
    Produce<<<4, 64, 0, alone>>>(a, 1);
  }

  if (is("escaped_capture")) {
    cudaGraph_t graph;
    cudaStreamBeginCapture(alone, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 2; ++i) Consume<<<4, 64, 0, mended ? alone.handle : nullptr>>>(a, b);
    cudaStreamEndCapture(alone, &graph);
  }

  if (is("barrier_in_branch")) BarrierInBranch<<<1, 64>>>(a, mended);
  if (is("barrier_in_loop")) BarrierInLoop<<<1, 64>>>(a, 96, mended);
  if (is("not_in_mask")) NotInMask<<<1, 32>>>(a, mended ? kFull : 0xFFFF);
  if (is("shuffle_from_nobody")) ShuffleFromNobody<<<1, 32>>>(a, 20, mended);
  if (is("full_mask_in_branch")) FullMaskInBranch<<<1, 32>>>(a, mended ? 0xFFFF : kFull);
  if (is("lock_kept")) LockKept<<<2, 32>>>(a, b, mended);

  if (is("zero_over_zero")) ZeroOverZero<<<1, 1>>>(Buffer<float>(), mended);
  if (is("naive_softmax")) NaiveSoftmax<<<1, 1>>>(Buffer<float>(), mended ? 100 : 0);
  if (is("log_of_zero")) LogOfZero<<<1, 1>>>(Buffer<float>(), mended ? 1e-9F : 0);
}
