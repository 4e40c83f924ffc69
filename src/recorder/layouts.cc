#include "recorder/layouts.h"

#include <algorithm>

#include "image/contents.h"

namespace mycudart::recorder {

void Layouts::AddModule(uint32_t id, image::Bytes cubin) {
  // The driver may have compiled it from PTX, so it is not called a cubin.
  const std::string image = Concat("sm_", image::ReadCubin(cubin).architecture);
  std::vector<image::KernelInfo> kernels = image::ReadCubinKernels(cubin);
  const std::scoped_lock lock(mutex_);
  for (image::KernelInfo& kernel : kernels) {
    by_name_[names_in_module_[id].emplace_back(kernel.name)][id] = {image,
                                                                    std::move(kernel.parameters)};
  }
}

void Layouts::RemoveModule(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : names_in_module_[id]) {
    by_name_[name].erase(id);
    if (by_name_[name].empty()) by_name_.erase(name);
  }
  names_in_module_.erase(id);
}

void Layouts::NameModule(CUmodule handle, uint32_t id) {
  const std::scoped_lock lock(mutex_);
  module_of_[handle] = id;
}

void Layouts::NameFunction(CUfunction function, CUmodule module) {
  const std::scoped_lock lock(mutex_);
  const uint32_t id = module_of_[module];
  module_of_[function] = id;
}

Layouts::Definition* Layouts::Choose(CUfunction function, ByModule& candidates) {
  if (const auto module = module_of_.find(function); module != module_of_.end()) {
    if (const auto own = candidates.find(module->second); own != candidates.end())
      return &own->second;
  }
  Definition& first = candidates.begin()->second;
  const auto key = [](const image::Parameter& p) { return std::pair(p.offset, p.size); };
  for (const auto& [id, other] : candidates) {
    if (!std::ranges::equal(first.parameters, other.parameters, {}, key, key)) return nullptr;
  }
  return &first;
}

const trace::KnownKernel* Layouts::Find(CUfunction function, const char* name) {
  const std::scoped_lock lock(mutex_);
  const auto candidates = by_name_.find(std::string_view(name));
  Definition* definition =
      candidates != by_name_.end() ? Choose(function, candidates->second) : nullptr;
  if (definition == nullptr) return Recorder::Get()->Define(name, "", std::nullopt);
  if (definition->known == nullptr) {
    definition->known = Recorder::Get()->Define(name, definition->image, definition->parameters);
  }
  return definition->known;
}

}  // namespace mycudart::recorder
