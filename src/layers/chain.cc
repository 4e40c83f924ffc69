#include "layers/chain.h"

#include <pthread.h>

#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace mycudart::layers {
namespace {

constinit std::atomic<bool> forked{false};
constinit std::mutex chains_mutex;
constinit internal::Chain* newest_chain = nullptr;  // Guarded by `chains_mutex`.

// The layers' locks may be in any state in a child, and their threads are gone.
void RemoveWrappersInChild() {
  forked = true;
  driver::barrier = nullptr;
  internal::Chain::RemoveAllWrappers();
  chains_mutex.unlock();
}

}  // namespace

// Other threads may be calling the function, so it is relinked from the bottom up.
void internal::Chain::Insert(const char* name, Layer layer, void* wrapper, void* real,
                             SetTop set_top) {
  if (real == nullptr) return;
  const std::scoped_lock lock(chains_mutex);
  // Threads that start the layers together each add the same one.
  if (const void* old = wrappers_[static_cast<size_t>(layer)]; old != nullptr && old != wrapper) {
    const std::string mistake = Concat("a layer wraps ", name, " twice, which is a bug of ours");
    Log(LogLevel::kError, mistake);
    throw std::logic_error(mistake);
  }
  if (real_ == nullptr) older_ = std::exchange(newest_chain, this);
  real_ = real;
  set_top_ = set_top;
  wrappers_[static_cast<size_t>(layer)] = wrapper;
  void* next = real;
  for (size_t i = kLayers; i-- > 0;) {
    below_[i] = next;
    if (wrappers_[i] != nullptr) next = wrappers_[i];
  }
  Publish(next);
}

void internal::Chain::RemoveAllWrappers() {
  for (const Chain* chain = newest_chain; chain != nullptr; chain = chain->older_)
    chain->Publish(chain->real_);
}

// Has calls go to `top`. For the barrier, see driver/barrier.h.
void internal::Chain::Publish(void* top) const {
  const bool skips_barrier = wrappers_[static_cast<size_t>(Layer::kQueue)] != nullptr;
  set_top_(top, skips_barrier);
  if (const Redirect redirect = shim_redirect) redirect(real_, top, skips_barrier);
}

void PrepareChains(Redirect redirect) {
  internal::shim_redirect = redirect;
  static constinit std::atomic<bool> prepared{false};
  if (prepared.exchange(true)) return;
  pthread_atfork([] { chains_mutex.lock(); }, [] { chains_mutex.unlock(); }, RemoveWrappersInChild);
}

bool IsForkedChild() { return forked; }

}  // namespace mycudart::layers
