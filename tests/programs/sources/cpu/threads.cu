// How threads part, meet, wait for each other and call functions.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>

#include <cuda/barrier>

#include "show.h"

namespace cg = cooperative_groups;

constexpr unsigned kAll = 0xFFFFFFFF;

__device__ int Id() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void ShuffleFromTwoBranches(int* out) {
  int value = Id() * 3;
  if (threadIdx.x % 3 == 0) {
    for (unsigned i = 0; i < threadIdx.x; ++i) value = value * 5 % 1001;
    value = __shfl_xor_sync(kAll, value, 1) + 1;
  } else {
    value = __shfl_xor_sync(kAll, value + 7, 1) * 2;
  }
  out[Id()] = value;
}

__global__ void VoteAfterSomeHaveEnded(int* out) {
  if (threadIdx.x % 5 == 1) return;
  __syncthreads();
  out[Id()] = static_cast<int>(__ballot_sync(kAll, threadIdx.x % 2 != 0)) + __syncthreads_count(1);
}

__global__ void LoopsOfDifferentLengths(int* out) {
  int steps = 0;
  for (int n = Id() + 1; n != 1; ++steps) {
    if (n % 2 == 0) {
      n /= 2;
      continue;
    }
    n = 3 * n + 1;
    if (n > 3000) break;
  }
  out[Id()] = steps + __shfl_down_sync(kAll, steps, 3);
}

__global__ void TakeLock(int* out) {
  while (atomicCAS(&out[1], 0, 1) != 0) continue;
  __threadfence();
  *static_cast<volatile int*>(out) = *static_cast<volatile int*>(out) + Id();
  __threadfence();
  atomicExch(&out[1], 0);
}

// Each block waits for a later one.
__global__ void PassBackwards(int* out) {
  volatile int* sums = out;
  if (threadIdx.x != 0) return;
  if (blockIdx.x + 1 < gridDim.x) {
    while (sums[blockIdx.x + 1] == 0) continue;
  }
  sums[blockIdx.x] = sums[blockIdx.x + 1] + 1;
}

__global__ void AwaitHost(volatile int* flag, int* out) {
  while (*flag == 0) continue;
  out[Id()] = *flag;
}

__global__ void ProduceAndConsume(int* out) {
  __shared__ int slots[32];
  for (int round = 0; round < 3; ++round) {
    if (threadIdx.x < 32) {
      slots[threadIdx.x] = Id() + round;
      asm volatile("bar.arrive 1, 64;" ::: "memory");
      asm volatile("bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[threadIdx.x - 32] += slots[63 - threadIdx.x];
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

__device__ __noinline__ int Fibonacci(int n) {
  return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
}

struct Shape {
  __device__ virtual int Area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  __device__ explicit Square(int s) : side(s) {}
  __device__ int Area() const override { return side * side; }
  int side;
};
struct Line : Shape {
  __device__ int Area() const override { return -1; }
};

struct Triple {
  char tag;
  double weight;
  int numbers[3];
};
__device__ __noinline__ Triple Rotate(Triple t, int* visits) {
  ++*visits;
  return {static_cast<char>(t.tag + 1), t.weight * 2, {t.numbers[1], t.numbers[2], t.numbers[0]}};
}
__device__ int Twice(int n) { return 2 * n; }
__device__ int (*functions[])(int) = {Twice, Fibonacci};
__constant__ short table[2][3] = {{1, -2}, {3, 4, 5}};

__global__ void Call(int* out, const __grid_constant__ Triple given) {
  int visits = 0;
  const Triple rotated = Rotate(given, &visits);
  Shape* shape = Id() % 3 == 0 ? static_cast<Shape*>(new Line) : new Square(Id());
  out[Id()] = functions[Id() % 2](Id() % 9) + shape->Area() + rotated.numbers[Id() % 3] + visits +
              table[Id() % 2][Id() % 3] + given.numbers[Id() % 3];
  delete shape;
}

__global__ void JumpByTable(int* out) {
  asm volatile(R"({ list: .branchtargets one, two, done; brx.idx %1, list;
                    one: mov.s32 %0, 10; bra done; two: exit; done: })"
               : "+r"(out[Id()])
               : "r"(threadIdx.x % 3));
  ++out[Id()];
}

__global__ void SumOverGrid(int* out) {
  const cg::grid_group grid = cg::this_grid();
  const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  for (int round = 1; round <= 2; ++round) {
    const int sum = cg::reduce(tile, Id() + out[round - 1], cg::plus<int>());
    if (tile.thread_rank() == 0) atomicAdd(&out[round], sum % 1000);
    grid.sync();
  }
  if (Id() == 0) out[0] = out[2];
}

__global__ void CopyAsynchronously(int* out) {
  extern __shared__ int staged[];
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ __align__(alignof(Barrier)) char storage[sizeof(Barrier)];
  auto& barrier = *reinterpret_cast<Barrier*>(storage);
  const cg::thread_block block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, block.size());
  out[Id()] = Id() * Id();
  block.sync();
  cuda::memcpy_async(&staged[threadIdx.x], &out[Id()], cuda::aligned_size_t<4>(4), barrier);
  barrier.arrive_and_wait();
  out[Id()] = staged[block.size() - 1 - threadIdx.x];
}

__global__ void Print() {
  printf("%d|%5.2f|%-4s|%c|%llx|%hd|%e|%u%%|%lu\n", -3, 2.5F, "ab", 'z', 1ULL << 40, short{-2},
         1e-7, 7U, sizeof(Triple));
}

int main() {
  int* out = Managed<int>(1024);
  ShuffleFromTwoBranches<<<2, 64>>>(out);
  Show("shuffle from two branches", out, 128);
  VoteAfterSomeHaveEnded<<<2, 70>>>(out);
  Show("vote after some have ended", out, 140);
  LoopsOfDifferentLengths<<<4, 64>>>(out);
  Show("loops of different lengths", out, 256);
  TakeLock<<<3, 64>>>(out);
  Show("lock", out, 2);
  PassBackwards<<<40, 32>>>(out);
  Show("blocks wait for later ones", out, 41);

  int* flag = nullptr;
  Check(cudaMallocHost(&flag, sizeof *flag));
  *flag = 0;
  AwaitHost<<<2, 32>>>(flag, out);
  const cudaError_t meanwhile = cudaStreamQuery(nullptr);
  *static_cast<volatile int*>(flag) = meanwhile;
  Show("wait for the host", out, 64);

  ProduceAndConsume<<<1, 64>>>(out);
  Show("named barriers", out, 32);
  Call<<<2, 48>>>(out, {'a', 0.5, {10, 200, 3000}});
  Show("calls", out, 96);
  JumpByTable<<<1, 40>>>(out);
  Show("jump by table", out, 40);
  void* arguments[] = {&out};
  Check(cudaLaunchCooperativeKernel(SumOverGrid, 8, 128, arguments));
  Show("cooperative grid", out, 3);
  CopyAsynchronously<<<2, 96, 96 * sizeof(int)>>>(out);
  Show("asynchronous copy", out, 192);
  Print<<<1, 2>>>();
  std::puts("the host prints first");
  Check(cudaDeviceSynchronize());
}
