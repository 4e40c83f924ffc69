// What the engine tells an observer of one block. All else is learned by the observer's own ops,
// which are compiled into the kernel: see compiler/probes.h.
#pragma once
#include <cstdint>

#include "cpu/engine/lanes.h"

namespace mycudart::cpu {

class Warp;
struct Access;

class Watcher {
 public:
  virtual ~Watcher() = default;

  virtual void BlockStarts() {}

  // Each mask has a bit for each warp. `is_of_block` says that all threads were awaited.
  virtual void BarrierOpens(Mask /*arrived*/, Mask /*waiting*/, bool /*is_of_block*/) {}
  virtual void LanesMeet(Warp& /*warp*/, Mask /*lanes*/) {}

  // For the instructions that move memory by a pattern of their own, such as ldmatrix.
  virtual void Touch(Warp& /*warp*/, unsigned /*lane*/, const Access& /*access*/,
                     uint64_t /*address*/, unsigned /*bytes*/) {}
};

}  // namespace mycudart::cpu
