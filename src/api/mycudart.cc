// Our own additions to the API, which include/mycudart/ declares.
#include "mycudart/batch.h"
#include "runtime/batch/batch.h"
#include "runtime/counters.h"
#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t mycudartBatchBegin(cudaStream_t stream) {
  return Entry(Args(stream), [=] { return batch::BeginScope(stream); });
}

MYCUDART_EXPORT cudaError_t mycudartBatchEnd(cudaStream_t stream) {
  return Entry<Needs::kDriver>(Args(stream), [=] { return batch::EndScope(stream); });
}

MYCUDART_EXPORT unsigned long long mycudartGetCount(mycudartCounter counter) {
  return static_cast<size_t>(counter) < counters.size() ? counters[counter].load() : 0;
}
