// Takes PTX as far as the CPU device does before it runs a kernel.
#pragma once
#include "cpu/instructions/compile.h"

namespace mycudart::test {

using KernelUser = void (*)(const std::shared_ptr<const cpu::CompiledKernel>&,
                            const ptx::Function&);

// Compiles each kernel, and passes it to `use`. Returns why that failed, or nothing.
inline std::string CompilePtx(std::vector<std::string> texts, KernelUser use = nullptr) try {
  const auto linked = std::make_shared<const ptx::Linked>(std::move(texts));
  const cpu::Program program(linked, [](const ptx::Variable& variable) {
    if (variable.size > 1 << 20) throw cpu::Unsupported("more memory");
    return cpu::Program::Home{cpu::AllocateRegion(variable.size, 16, cpu::HostAccess::kNo)};
  });
  for (const ptx::Symbol& symbol : linked->symbols()) {
    if (symbol.function == nullptr || !symbol.function->is_kernel) continue;
    const auto kernel = cpu::Compile(program, symbol);
    if (use != nullptr) use(kernel, *symbol.function);
  }
  return "";
} catch (const ptx::Malformed& mistake) {
  return mistake.what();
} catch (const cpu::Unsupported& need) {
  return std::string("it needs ") + need.what();
}

}  // namespace mycudart::test
