// The journal: what a process has launched, allocated and is waiting for. The tracker writes
// it, and it is read after a fault, or from another process by `mycudart debug` and `status`. So it
// is one block of plain data, in which zero bytes are a valid start and nobody takes a lock.
#pragma once
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace mycudart::journal {

// The journal's clock ticks at each wait for the GPU, allocation and free, starting from 1.
using Time = uint64_t;
inline constexpr Time kInCall = UINT64_MAX;

// An offset in Journal::texts, or 0 for none. A word with the size comes first, and then the bytes.
using Text = uint32_t;

inline constexpr size_t kArgumentWords = 24;

// cudaLimitStackSize, as a context begins.
inline constexpr size_t kDefaultStack = 1024;

struct KernelHeader {
  uint32_t parameters = UINT32_MAX;  // If they are unknown.
  uint32_t is_librarys = 0;          // Whether it was launched by somebody else's library.
};

// Of a kernel, or of a graph.
struct alignas(64) Launch {
  uint64_t number;  // From 1. It is 0 while the slot is filled in, and if the driver refuses.
  Time time;        // When the call returned. Until then there are no arguments.
  Text kernel;      // A KernelHeader, the offset and size of each parameter, and the name.
  uint32_t graph;   // Its number, or 0 for a kernel.
  uint32_t stream;  // An index into Journal::streams.
  Text site;        // See site.h.
  uint32_t thread;
  uint32_t shared_bytes;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;

  // As many as fit, each in words of its own. A graph's launch has these in their place:
  enum GraphWord : uint8_t { kFirstNode, kNodesKept, kNodesLeftOut };
  std::array<uint64_t, kArgumentWords> arguments;
};

// Stands for the launches in one stream, of one kernel or one version of a graph, that had not
// finished when their slots were needed again.
struct Backlog {
  // `subject` is the kernel, or the graph's first node.
  static constexpr uint64_t KeyOf(uint32_t subject, bool is_graph, uint32_t stream) {
    return uint64_t{subject} << 32 | stream << 2 | (is_graph ? 3 : 1);
  }
  static constexpr uint32_t StreamOf(uint64_t key) { return static_cast<uint32_t>(key) >> 2; }

  uint64_t key;
  uint64_t count;
  Time time;  // Of the latest.
  uint64_t graph;
  std::array<uint64_t, 3> words;  // See Launch::GraphWord.
};

// The first stands for all that the table has no room for.
struct Stream {
  uint64_t id;  // See symbols/launch_text.h.
  uint64_t context;
  Time finished;  // Launches with an earlier time have finished.
  uint64_t lost;  // Launches that even the backlog had no room for.
  Time last_lost;
  uint64_t host_function;  // The number of the latest one.
  Time host_function_time;

  // The host function that is running now.
  struct Running {
    uint64_t start;  // In nanoseconds of CLOCK_MONOTONIC. 0 if there is none.
    uint64_t number;
    Time queued;
    Text function;  // A site with one frame, which is in that function.
    Text site;
  } running;
};

struct Allocation {
  enum Kind : uint8_t {
    kElsewhere,  // It takes no device memory.
    kOnDevice,
    kTensor,  // It lies in a block of PyTorch's cache.
    kStacks,  // What the driver reserves for them. The address only tells the GPUs apart.
  };

  uint64_t address = 0;
  uint64_t size = 0;    // 0 while the entry is filled in.
  uint64_t number = 0;  // Only what the driver has allocated for the program has one.
  Time allocated = 0;
  Time freed = 0;  // 0 while it is live.
  Text site = 0;
  Text free_site = 0;
  uint64_t kind = kElsewhere;
};

// A driver call that has not returned, other than a launch.
struct alignas(64) Call {
  uint32_t thread;  // 0 if the slot is free.
  Text function;    // 0 while the slot is filled in.
  Text site;
  uint32_t stream;   // An index, if the call waits for just one. Or else 0.
  uint64_t context;  // If it waits for all of one.
  uint64_t start;    // In nanoseconds of CLOCK_MONOTONIC.
};

// An allocation that the driver had no memory for.
struct Shortage {
  Time time;
  uint64_t size;
  uint64_t site;
};

struct Header {
  static constexpr uint64_t kVersion = 4;  // To be raised with any change to this file.
  uint64_t version;
  uint64_t process;
  uint64_t name;      // A Text.
  uint64_t fault;     // The first that a call has returned.
  Shortage shortage;  // The latest. Its time is 0 once as much has been allocated after all.
  uint64_t lost_allocations;
  uint64_t lost_tensors;
  uint64_t stack_limit;  // In bytes for each thread, as it was last seen, or 0.

  // How many there have been.
  uint64_t nodes;
  uint64_t streams;
  uint64_t allocations;  // Of entries, which are used again.
  uint64_t tensors;      // The same.
  uint64_t text_bytes;
  uint64_t has_backlog;
  alignas(64) Time clock;
  alignas(64) uint64_t launches;
};

// Only the pages that are touched take memory.
struct Journal {
  static constexpr const char* kFileName = "mycudart-journal";

  // By stream: the number of the launch with assertions that is running there, or 0. Under
  // `mycudart debug`, the GPU writes these.
  alignas(4096) std::array<uint32_t, 1024> running;
  Header header;
  std::array<Stream, 1024> streams;
  std::array<Call, 256> calls;
  std::array<Launch, 4096> launches;  // A ring, by number.
  std::array<Launch, 32768> nodes;    // The same, of the kernels of graphs that were launched.
  std::array<Backlog, 16384> backlog;
  std::array<Allocation, 65536> allocations;
  std::array<Allocation, 65536> tensors;
  std::array<uint64_t, 2 << 20> texts;
};

// Every access to a journal goes through these. Each store releases and each load acquires, so a
// reader that finds a record's number unchanged after copying it has a whole record, on Arm too.
template <typename T>
T Get(const T& field) {
  return std::atomic_ref(const_cast<T&>(field)).load(std::memory_order_acquire);
}

template <typename T>
void Put(T& field, std::type_identity_t<T> value) {
  std::atomic_ref(field).store(value, std::memory_order_release);
}

inline uint64_t Increment(uint64_t& field) { return ++std::atomic_ref(field); }

using Word [[gnu::may_alias]] = uint64_t;

// A whole record, which may change meanwhile.
template <typename T>
T Copy(const T& record) {
  std::array<uint64_t, sizeof(T) / sizeof(uint64_t)> words{};
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = __atomic_load_n(reinterpret_cast<const Word*>(&record) + i, __ATOMIC_ACQUIRE);
  return std::bit_cast<T>(words);
}

// Word by word, from the first.
template <typename T>
void Overwrite(T& record, const T& value) {
  const auto* words = reinterpret_cast<const Word*>(&value);
  for (size_t i = 0; i < sizeof(T) / sizeof(Word); ++i)
    __atomic_store_n(reinterpret_cast<Word*>(&record) + i, words[i], __ATOMIC_RELEASE);
}

constexpr size_t WordsFor(size_t bytes) { return (bytes + 7) / 8; }

}  // namespace mycudart::journal
