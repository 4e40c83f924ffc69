// Moves a copy that fits in the ring. The helpers copy it between the ring and the program's
// memory, and the GPU's part is one plain copy, and so one operation in its stream.
#pragma once
#include "layers/staging/pipeline.h"

namespace mycudart::layers::staging {

class OnePiece {
 public:
  // Returns nothing, having copied nothing, if it is better left to the driver.
  std::optional<Status> Run(const Transfer& transfer, CUstream stream, bool is_async, Ring& ring,
                            int helpers);

  // An asynchronous upload returns before the GPU has read the ring.
  bool IsRingInUse();

 private:
  Status PrepareEvent();
  Status WaitFor(CUstream stream) const;

  CUevent event_ = nullptr;
  uint64_t context_id_ = 0;  // Of that event, which goes with its context.
  bool sleeps_ = false;
  bool is_pending_ = false;
};

}  // namespace mycudart::layers::staging
