// The ops that carry unset values from register to register. See unset.h.
#pragma once
#include <vector>

#include "cpu/checks/block_checker.h"
#include "cpu/compiler/form.h"

namespace mycudart::cpu::checks {

class TaintProbes {
 public:
  // Gives a taint to each register that a load or a shuffle can reach.
  TaintProbes(Scope& scope, Emitter& emitter);

  TaintRegister Of(const ptx::Operand& operand) const {
    return operand.kind == ptx::Operand::Kind::kRegister ? taints_[operand.index] : none_;
  }

  // Reports the lanes in which the operand is unset.
  void EmitUse(Form& form, const ptx::Operand& operand, Place place, const char* deed) const;

  // Before an instruction that is neither a shuffle nor an access of global or shared memory.
  void EmitPropagation(Form& form) const;

 private:
  void EmitSelection(Form& form) const;
  void EmitLogic(Form& form) const;

  TaintRegister none_;
  std::vector<TaintRegister> taints_;
};

}  // namespace mycudart::cpu::checks
