#include "layers/staging/pipeline.h"

#include <tuple>
#include <vector>

#include "base/cpus.h"
#include "base/futex.h"
#include "base/helper_thread.h"
#include "base/wait.h"
#include "driver/mirror.h"
#include "driver/streams.h"

namespace mycudart::layers::staging {
namespace {

// A chunk fills a slot. It is large, since the graph takes time to build for each one. Several
// workers share it, a piece each.
constexpr size_t kChunkBytes = Ring::kSlotBytes;
constexpr size_t kPieceBytes = 512 << 10;
constexpr size_t kPiecesInChunk = kChunkBytes / kPieceBytes;
constexpr size_t kSlots = Ring::kSlots;

// A graph goes to the hardware queue of its first node. Kernels share a few queues among all
// streams, so one that began with a report could wait behind any other stream's kernels. It begins
// with the first bytes of the copy instead, which are moved again with their chunk. They are more
// than the driver would send through a queue of kernels.
constexpr size_t kLeadBytes = 128 << 10;

size_t DivideRoundingUp(size_t count, size_t unit) { return (count + unit - 1) / unit; }

// Copies those bytes of the transfer between the program's memory and the ring.
void CopyOnHost(const Transfer& transfer, Ring& ring, size_t position, size_t end) {
  const size_t width = transfer.box.width;
  for (size_t size = 0; position < end; position += size) {
    size = std::min(end - position, width - position % width);
    char* buffer = &ring.slots[position % ring.slots.size()];
    auto* host = static_cast<char*>(Pointer(transfer.AddressOf(transfer.host, position)));
    if (transfer.to_device) {
      CopyPastCaches</*read_ahead=*/true>(buffer, host, size);
    } else {
      CopyPastCaches</*read_ahead=*/false>(host, buffer, size);
    }
  }
  FinishCopiesPastCaches();
}

// The host's side of the copy.
class Workers {
 public:
  Workers(const Transfer& transfer, Ring& ring, bool asleep)
      : transfer_(transfer), ring_(ring), asleep_(asleep ? 1 : 0) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // They have finished by now, unless the graph has failed or was never launched.
  ~Workers() {
    stopping_ = true;
    Wake();
    for (std::thread& thread : threads_) thread.join();
  }

  // Makes do with fewer, but not with none.
  bool Start(int count) try {
    threads_.reserve(count);
    while (std::ssize(threads_) < count) threads_.push_back(StartHelperThread([this] { Work(); }));
    return true;
  } catch (const std::system_error&) {
    return !threads_.empty();
  }

  void Wake() {
    if (asleep_.exchange(0) != 0) WakeSleepers(asleep_);
  }

 private:
  // They look now and then, since under some tools a launch does not return before it has run.
  void SleepUntilTheGpuArrives() {
    while (asleep_ != 0 && ring_.gpu_steps.value == 0)
      SleepWhile(asleep_, 1, std::chrono::milliseconds(100));
  }

  // On the way to the device, workers fill a slot and the GPU empties it. From it, the reverse.
  // Neither begins before the stream's earlier work is done, which may use the host's memory.
  bool IsReady(size_t chunk) const {
    const size_t steps = ring_.gpu_steps.value.load(std::memory_order_acquire);
    return steps != 0 && chunk < steps - 1 + (transfer_.to_device ? kSlots : 0);
  }

  void Work() {
    SleepUntilTheGpuArrives();
    for (size_t offset = 0; (offset = kPieceBytes * claimed_++) < transfer_.box.bytes();) {
      const size_t chunk = offset / kChunkBytes;
      WaitUntil([&] { return stopping_ || IsReady(chunk); });
      if (stopping_) return;
      CopyOnHost(transfer_, ring_, offset, std::min(offset + kPieceBytes, transfer_.box.bytes()));
      ++ring_.host_pieces[chunk % kSlots].value;
    }
    NoteHelperCpuTime();
  }

  const Transfer transfer_;
  Ring& ring_;
  std::atomic<size_t> claimed_{0};  // Pieces.
  std::atomic<bool> stopping_{false};
  Futex asleep_;
  std::vector<std::thread> threads_;
};

// The GPU's side: a chain of copies, with a report and a wait before each and after the last.
class CopyGraph {
 public:
  CopyGraph(const Transfer& transfer, Ring& ring)
      : transfer_(transfer),
        ring_(ring),
        chunks_(DivideRoundingUp(transfer.box.bytes(), kChunkBytes)) {}
  CopyGraph(const CopyGraph&) = delete;
  CopyGraph& operator=(const CopyGraph&) = delete;

  ~CopyGraph() {
    if (executable_ != nullptr) below(driver::cuGraphExecDestroy, executable_).IgnoreError();
    if (graph_ != nullptr) below(driver::cuGraphDestroy, graph_).IgnoreError();
    for (CUevent event : {arrived_, done_}) {
      if (event != nullptr) below(driver::cuEventDestroy, event).IgnoreError();
    }
  }

  Status Build(bool sleeps) {
    RETURN_IF_ERROR(driver::cuMemHostGetDevicePointer(&ring_on_device_, &ring_, 0));
    RETURN_IF_ERROR(below(driver::cuGraphCreate, &graph_, 0));
    RETURN_IF_ERROR(AddCopy(0, transfer_.BoxAt(0, kLeadBytes)));
    if (sleeps) RETURN_IF_ERROR(AddEvent(&arrived_, sleeps));
    for (size_t chunk = 0; chunk < chunks_; ++chunk) {
      RETURN_IF_ERROR(AddHandshake(chunk));
      RETURN_IF_ERROR(AddCopies(chunk));
    }
    RETURN_IF_ERROR(AddHandshake(chunks_));
    RETURN_IF_ERROR(AddEvent(&done_, sleeps));
    return below(driver::cuGraphInstantiateWithFlags, &executable_, graph_, 0);
  }

  Status Launch(CUstream stream) const { return below(driver::cuGraphLaunch, executable_, stream); }

  // For a graph that was built to sleep: waits for the stream's earlier work.
  Status WaitForArrival() const { return below(driver::cuEventSynchronize, arrived_); }

  // Not for the stream, which may have got later work by now.
  Status Wait() const {
    RETURN_IF_ERROR(below(driver::cuEventSynchronize, done_));
    // Driver 580 refuses a launch into a capture that has only just begun. Another may accept it.
    const bool ran = ring_.gpu_steps.value == chunks_ + 1;
    return ran ? cudaSuccess : cudaErrorStreamCaptureUnsupported;
  }

 private:
  Status Append(auto add_node, auto... parameters) {
    CUgraphNode before = last_;
    return below(add_node, &last_, graph_, &before, before != nullptr ? 1 : 0, parameters...);
  }

  Status AddEvent(CUevent* event, bool sleeps) {
    const unsigned waiting = sleeps ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT;
    RETURN_IF_ERROR(below(driver::cuEventCreate, event, CU_EVENT_DISABLE_TIMING | waiting));
    return Append(driver::cuGraphAddEventRecordNode, *event);
  }

  CUdeviceptr OnDevice(const Ring::Counter& counter) const {
    return ring_on_device_ + (Address(&counter) - Address(&ring_));
  }

  size_t SizeOf(size_t chunk) const {
    return std::min(kChunkBytes, transfer_.box.bytes() - chunk * kChunkBytes);
  }

  CUstreamBatchMemOpParams Report(size_t steps) const {
    CUstreamBatchMemOpParams write{};
    write.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    write.writeValue.address = OnDevice(ring_.gpu_steps);
    write.writeValue.value = static_cast<uint32_t>(steps);
    return write;
  }

  CUstreamBatchMemOpParams WaitForWorkers(size_t chunk) const {
    CUstreamBatchMemOpParams wait{};
    wait.waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
    wait.waitValue.flags = CU_STREAM_WAIT_VALUE_GEQ;
    wait.waitValue.address = OnDevice(ring_.host_pieces[chunk % kSlots]);
    wait.waitValue.value = static_cast<uint32_t>(chunk / kSlots * kPiecesInChunk +
                                                 DivideRoundingUp(SizeOf(chunk), kPieceBytes));
    return wait;
  }

  // Reports the chunks before `next` as moved, and waits until its slot is ready. At the end of a
  // copy to the host, the stream's later work has to find all of it in the program's memory.
  Status AddHandshake(size_t next) {
    std::vector operations = {Report(next + 1)};
    if (transfer_.to_device) {
      if (next < chunks_) operations.push_back(WaitForWorkers(next));
    } else if (next < chunks_) {
      if (next >= kSlots) operations.push_back(WaitForWorkers(next - kSlots));
    } else {
      for (size_t chunk = next - std::min(next, kSlots); chunk < next; ++chunk)
        operations.push_back(WaitForWorkers(chunk));
    }
    const CUDA_BATCH_MEM_OP_NODE_PARAMS node{
        transfer_.context, static_cast<unsigned>(operations.size()), operations.data(), 0};
    return Append(driver::cuGraphAddBatchMemOpNode, &node);
  }

  Status AddCopies(size_t chunk) {
    const size_t end = chunk * kChunkBytes + SizeOf(chunk);
    for (size_t position = chunk * kChunkBytes; position < end;) {
      const Box box = transfer_.BoxAt(position, end - position);
      RETURN_IF_ERROR(AddCopy(position, box));
      position += box.bytes();
    }
    return cudaSuccess;
  }

  Status AddCopy(size_t position, const Box& box) {
    const Pitched buffer{Address(&ring_.slots[position % ring_.slots.size()]), box.width, box.rows};
    // A single row has no use for the copy's own pitch, which may be more than the driver takes.
    Pitched device = box.bytes() == box.width ? buffer : transfer_.device;
    device.start = transfer_.AddressOf(transfer_.device, position);
    const Pitched& src = transfer_.to_device ? buffer : device;
    const Pitched& dst = transfer_.to_device ? device : buffer;
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    std::tie(copy.srcDevice, copy.srcPitch, copy.srcHeight) =
        std::tie(src.start, src.pitch, src.rows);
    std::tie(copy.dstDevice, copy.dstPitch, copy.dstHeight) =
        std::tie(dst.start, dst.pitch, dst.rows);
    std::tie(copy.WidthInBytes, copy.Height, copy.Depth) =
        std::tie(box.width, box.rows, box.slices);
    return Append(driver::cuGraphAddMemcpyNode, &copy, transfer_.context);
  }

  const Transfer transfer_;
  Ring& ring_;
  const size_t chunks_;
  CUdeviceptr ring_on_device_ = 0;
  CUevent arrived_ = nullptr;
  CUevent done_ = nullptr;
  CUgraph graph_ = nullptr;
  CUgraphNode last_ = nullptr;
  CUgraphExec executable_ = nullptr;
};

}  // namespace

bool WaitsBySleeping() {
  unsigned flags = 0;
  return driver::cuCtxGetFlags(&flags).ok() && (flags & CU_CTX_SCHED_BLOCKING_SYNC) != 0;
}

std::optional<Status> RunPipeline(const Transfer& transfer, CUstream stream, Ring& ring,
                                  int workers) {
  ring.gpu_steps.value = 0;
  for (Ring::Counter& pieces : ring.host_pieces) pieces.value = 0;
  CopyGraph graph(transfer, ring);
  const bool sleeps = WaitsBySleeping();
  if (!graph.Build(sleeps).ok()) return std::nullopt;
  // The workers come first, since the launch may not return before the graph has run.
  Workers host(transfer, ring, sleeps);
  if (!host.Start(workers)) return std::nullopt;
  if (transfer.to_device) CopyOnHost(transfer, ring, 0, kLeadBytes);
  // Asked again, since this has taken time: a launch into a capture would spoil it.
  if (!TakesWork(stream) || !graph.Launch(stream).ok()) return std::nullopt;
  if (sleeps) graph.WaitForArrival().IgnoreError();  // Wait gives the same error.
  host.Wake();
  return graph.Wait();
}

}  // namespace mycudart::layers::staging
