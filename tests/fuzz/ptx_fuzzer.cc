// Parses, links and compiles any bytes as PTX, and runs the kernels that are sure to end.
#include <cstring>

#include "cpu/engine/launch.h"
#include "cpu/engine/memory.h"
#include "support/compile_ptx.h"

namespace mycudart::test {
namespace {

// Each parameter is the address of one buffer.
void RunIfStraight(const std::shared_ptr<const cpu::CompiledKernel>& kernel,
                   const ptx::Function& declared) {
  if (HasAny(declared.text, {"bra", "brx", "call"})) return;
  static const uint64_t buffer = [] {
    const cpu::Region region = cpu::AllocateRegion(300'000, 512, cpu::HostAccess::kNo);
    for (size_t i = 0; i < region.size; ++i) region.host[i] = static_cast<std::byte>(i * i / 7);
    cpu::DeviceMemory().Add(region);
    return region.address;
  }();
  cpu::Launch launch;
  launch.kernel = kernel;
  launch.grid = {1, 1, 1};
  launch.block = {40, 1, 1};
  launch.services = std::make_shared<cpu::Services>();
  for (const cpu::StackArea& area : cpu::LayOutParameters(declared)) {
    launch.parameters.resize(area.offset + area.size);
    std::memcpy(&launch.parameters[area.offset], &buffer,
                std::min<size_t>(area.size, sizeof buffer));
  }
  cpu::Run(launch);
}

}  // namespace
}  // namespace mycudart::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  mycudart::test::CompilePtx({std::string(data, data + size)}, mycudart::test::RunIfStraight);
  return 0;
}
