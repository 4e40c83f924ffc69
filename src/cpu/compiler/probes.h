// Ops of an observer, which are compiled in among a kernel's own. A kernel that nobody watches has
// none, and so pays nothing.
#pragma once
#include <functional>
#include <memory>

#include "cpu/compiler/form.h"

namespace mycudart::cpu {

// For one function. They may take a form's operands, but none of its modifiers.
class Probes {
 public:
  virtual ~Probes() = default;

  virtual void BeforeGuard(Form& /*form*/) {}

  // These two run only for the lanes whose guard is true.
  virtual void Before(Form& /*form*/) {}
  virtual void After(Form& /*form*/) {}
};

// For one kernel.
struct Instrumentation {
  // What this emits is run at the function's entry.
  std::function<std::unique_ptr<Probes>(Scope&, Emitter&)> make_probes = [](Scope&, Emitter&) {
    return std::make_unique<Probes>();
  };
  bool parts_shared_arrays = false;  // By gaps, which belong to none of them.
  std::shared_ptr<void> data;        // It is kept with the kernel.
};

}  // namespace mycudart::cpu
