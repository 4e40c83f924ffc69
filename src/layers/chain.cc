#include "layers/chain.h"

#include <pthread.h>

#include <utility>

namespace mycudart::layers {

constinit std::mutex internal::chains_mutex;

namespace {

using internal::chains_mutex;

constinit std::atomic<bool> forked{false};
constinit internal::ChainBase* newest_chain = nullptr;  // Guarded by `chains_mutex`.

// The layers' locks may be in any state in a child, and their threads are gone.
void RemoveWrappersInChild() {
  forked = true;
  driver::barrier = nullptr;
  for (internal::ChainBase* chain = newest_chain; chain != nullptr; chain = chain->older)
    chain->Publish(chain->real);
  chains_mutex.unlock();
}

}  // namespace

void internal::ChainBase::Publish(void* top) {
  if (!std::exchange(listed, true)) older = std::exchange(newest_chain, this);
  set_top(top, skips_barrier);
  if (const Redirect redirect = shim_redirect) redirect(real, top, skips_barrier);
}

void PrepareChains(Redirect redirect) {
  internal::shim_redirect = redirect;
  static constinit std::atomic<bool> prepared{false};
  if (prepared.exchange(true)) return;
  pthread_atfork([] { chains_mutex.lock(); }, [] { chains_mutex.unlock(); }, RemoveWrappersInChild);
}

bool IsForkedChild() { return forked; }

}  // namespace mycudart::layers
