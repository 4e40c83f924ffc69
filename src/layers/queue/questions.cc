// Questions about kernels. Libraries ask some before each launch, as cuBLAS does for the kernel's
// function and its occupancy. The driver answers under a lock that launches need too, so the caller
// and a busy worker would keep putting each other to sleep. Those answers are therefore remembered.
#include <map>
#include <set>

#include "base/guarded.h"
#include "layers/devices.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

constexpr size_t kMostAnswers = 4096;  // Of one function.

// Kernels that the driver has been asked about, which loads them, with their contexts' ids. Guarded
// by the queue's lock.
std::set<std::pair<const void*, uint64_t>>& Loaded() {
  static auto* const loaded = new std::set<std::pair<const void*, uint64_t>>;
  return *loaded;
}

// The first question about a kernel may load it. That waits for running kernels, one of which may
// be waiting for a queued one.
template <typename Function, size_t kernel_index>
CUresult Ask(auto next, auto... args) {
  Queue& queue = TheQueue();
  if (queue.empty()) return next(args...);
  const std::pair<const void*, uint64_t> kernel(std::get<kernel_index>(std::tuple(args...)),
                                                CurrentContextId());
  if (queue.Locked([&] { return Loaded().contains(kernel); })) return next(args...);
  queue.WaitFor({Function::kName, Wait::kInOrder});
  const CUresult result = next(args...);
  Guarded([&] { queue.Locked([&] { Loaded().insert(kernel); }); });
  return result;
}

template <typename Function, size_t kernel_index, typename Value, typename... Args>
CUresult RecallOrAsk(auto next, Value* value, Args... args) {
  Queue& queue = TheQueue();
  // Without the shim, the program can change the answer past us.
  if (queue.empty() || !SeesAllCalls() || value == nullptr)
    return Ask<Function, kernel_index>(next, value, args...);

  struct Answer {
    Value value;
    uint64_t changes;  // The queue's count of them, from before the driver was asked.
  };
  using Question = std::tuple<uint64_t, Args...>;                  // A context's id comes first.
  static constinit std::map<Question, Answer>* answers = nullptr;  // Guarded by the queue's lock.
  const Question question(CurrentContextId(), args...);
  const uint64_t changes = queue.changes();
  const bool is_known = queue.Locked([&] {
    if (answers == nullptr) answers = new std::map<Question, Answer>;
    const auto known = answers->find(question);
    if (known == answers->end() || known->second.changes != changes) return false;
    *value = known->second.value;
    return true;
  });
  if (is_known) return CUDA_SUCCESS;

  const CUresult result = Ask<Function, kernel_index>(next, value, args...);
  if (result != CUDA_SUCCESS) return result;
  Guarded([&] {
    queue.Locked([&] {
      if (answers->size() == kMostAnswers) answers->clear();
      answers->insert_or_assign(question, Answer{*value, changes});
    });
  });
  return result;
}

template <size_t kernel_index, typename Function>
void WrapQuestion(Function function) {
  Wrap<kQueueLayer>(function, [](auto... args) { return Ask<Function, kernel_index>(args...); });
}

// For a function whose first argument gets the answer, and whose others are plain values.
template <size_t kernel_index, typename Function>
void WrapRememberedQuestion(Function function) {
  Wrap<kQueueLayer>(function,
                    [](auto... args) { return RecallOrAsk<Function, kernel_index>(args...); });
}

}  // namespace

void ForgetLoadedKernels() { Loaded().clear(); }

void WrapQuestions() {
  Loaded();
  WrapRememberedQuestion<2>(driver::cuFuncGetAttribute);
  WrapRememberedQuestion<2>(driver::cuKernelGetAttribute);
  WrapRememberedQuestion<1>(driver::cuKernelGetFunction);
  WrapRememberedQuestion<1>(driver::cuOccupancyAvailableDynamicSMemPerBlock);
  WrapRememberedQuestion<1>(driver::cuOccupancyMaxActiveBlocksPerMultiprocessor);
  WrapRememberedQuestion<1>(driver::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags);
  WrapQuestion<0>(driver::cuFuncGetParamInfo);
  WrapQuestion<0>(driver::cuKernelGetParamInfo);
  WrapQuestion<1>(driver::cuOccupancyMaxActiveClusters);
  WrapQuestion<2>(driver::cuOccupancyMaxPotentialBlockSize);
  WrapQuestion<1>(driver::cuOccupancyMaxPotentialClusterSize);
}

}  // namespace mycudart::layers::queue
