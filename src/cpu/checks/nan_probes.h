// For --nan: the first instruction that makes a NaN or an infinity of finite inputs.
#pragma once
#include <unordered_map>
#include <unordered_set>

#include "cpu/checks/places.h"
#include "cpu/compiler/form.h"

namespace mycudart::cpu::checks {

class NanProbes {
 public:
  NanProbes(Scope& scope, Emitter& emitter);

  void Before(Form& form, Place place);
  void After(Form& form, Place place);

 private:
  // In `x != 0 ? 1 / x : 0` the compiler may divide first. So a result that only a selp reads is
  // judged there. By register, these are the lanes in which it was made so.
  std::unordered_map<uint32_t, Reg<bool>> held_back_;
  std::unordered_set<uint32_t> infinities_, logarithms_;  // Registers.
  Reg<bool> finite_inputs_;
  std::optional<ptx::Type> result_type_;  // If the instruction is one to look at.
};

}  // namespace mycudart::cpu::checks
