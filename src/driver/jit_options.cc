#include "driver/jit_options.h"

#include "versions/major.h"

namespace mycudart {

JitOptions::JitOptions() {
  Add(CU_JIT_ERROR_LOG_BUFFER, reinterpret_cast<uintptr_t>(log_.data()));
  Add(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, log_.size() - 1);
}

void JitOptions::SetTarget(int architecture, image::Variant variant) {
  constexpr int kBases[] = {0, major::kFamilyTargetBase, CU_COMPUTE_ACCELERATED_TARGET_BASE};
  Add(CU_JIT_TARGET, kBases[static_cast<int>(variant)] + architecture);
}

void JitOptions::Add(CUjit_option name, uintptr_t value) {
  names_.at(count_) = name;
  values_.at(count_++) = reinterpret_cast<void*>(value);
}

}  // namespace mycudart
