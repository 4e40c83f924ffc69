// Our own additions to the API, which include/mycudart/ declares.
#include "layers/interface.h"
#include "mycudart/batch.h"
#include "mycudart/counters.h"
#include "runtime/entry.h"

using namespace mycudart;

MYCUDART_EXPORT cudaError_t mycudartBatchBegin(cudaStream_t stream) {
  return Entry(Args(stream), [=] { return layers::BeginScope(stream); });
}

MYCUDART_EXPORT cudaError_t mycudartBatchEnd(cudaStream_t stream) {
  return Entry<Needs::kDriver>(Args(stream), [=] { return layers::EndScope(stream); });
}

MYCUDART_EXPORT unsigned long long mycudartGetCount(mycudartCounter counter) {
  return layers::GetCount(counter);
}
