// An inspection, for scripts. docs/inspect.md lists the fields.
#include <nlohmann/json.hpp>

#include "base/demangle.h"
#include "cli/inspect/inspection.h"

namespace mycudart::cli {
namespace {

using Json = nlohmann::ordered_json;

// Only ASCII comes out, so no name can steer a terminal. What is not UTF-8 becomes U+FFFD.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json OfLinkage(const image::Linkage& linkage) {
  const Json embedded[] = {nullptr, "nvidia", "mycudart"};
  return {{"static", embedded[static_cast<int>(linkage.embedded)]},
          {"shared", linkage.shared.empty() ? Json() : Json(linkage.shared)}};
}

Json OfKernel(const image::KernelInfo& kernel, Detail detail) {
  const std::string name(kernel.name);
  Json json = {{"name", name}};
  if (detail.demangle) json["demangled"] = Demangle(name);
  if (const auto& resources = kernel.resources) {
    json["registers"] = resources->registers;
    json["shared"] = resources->shared;
    json["local"] = resources->local;
    json["stack"] = resources->stack ? Json(*resources->stack) : Json();
    json["constant"] = resources->constant;
  }
  Json& parameters = json["parameters"] = Json::array();
  for (const auto& [offset, size] : kernel.parameters) {
    Json& parameter = parameters.emplace_back();
    parameter["offset"] = offset;
    parameter["size"] = size;
  }
  return json;
}

Json OfTarget(const image::Target& target, uint64_t size) {
  constexpr const char* kKinds[] = {"cubin", "ptx", "lto-ir", "unknown", "tile-ir", "concatenated"};
  return {{"kind", kKinds[static_cast<int>(target.kind)]},
          {"sm", target.architecture},
          {"variant", image::Suffix(target.variant)},
          {"size", size}};
}

Json OfImage(const image::Entry& entry, std::optional<int> gpu, Detail detail) {
  const image::Target& target = entry.target;
  Json json = OfTarget(target, entry.unpacked_size);
  json["stored_size"] = entry.payload.size();
  json["compression"] = Name(entry.compression);
  for (const image::Part& part : image::ReadParts(entry))
    json["parts"].push_back(OfTarget(part.target, part.size));
  if (target.kind == image::Kind::kPtx) {
    json["isa"] = Concat(entry.version_major, ".", entry.version_minor);
  }
  if (gpu) {
    json["fits"] = IsOpaque(target.kind) ? Json() : Json(image::Fits(target, *gpu));
    json["rule"] = image::WhereItRuns(target);
  }
  if (detail.kernels && image::IsReadable(entry)) {
    Json& kernels = json["kernels"] = Json::array();
    ForEachKernel(entry, [&](const auto& kernel) { kernels.push_back(OfKernel(kernel, detail)); });
  }
  return json;
}

Json OfFatBinary(const Inspection& inspection, size_t index, Detail detail) {
  constexpr const char* kRoles[] = {"whole", "device-link", "relocatable"};
  constexpr const char* kFates[] = {"runs",       "linked-at-run-time", "not-needed",
                                    "no-kernels", "cannot-run",         "left-to-driver"};
  const image::FatBinary& fat_binary = inspection.code.fat_binaries[index];
  Json json = {{"role", kRoles[static_cast<int>(fat_binary.role)]}, {"offset", fat_binary.offset}};
  if (!fat_binary.member.empty()) json["member"] = fat_binary.member;
  if (inspection.gpu) {
    const auto [fate, chosen] = inspection.verdicts[index];
    json["verdict"] = kFates[static_cast<int>(fate)];
    json["chosen"] = chosen != nullptr ? Json(chosen - fat_binary.images.data()) : Json();
  }
  Json& images = json["images"] = Json::array();
  for (const image::Entry& entry : fat_binary.images) {
    images.push_back(OfImage(entry, inspection.gpu, detail));
  }
  return json;
}

}  // namespace

std::string AsJson(const Inspection& inspection, Detail detail) {
  const image::DeviceCode& code = inspection.code;
  Json json = {{"path", inspection.path}, {"format", Name(code.format)}};
  if (code.linkage) json["cudart"] = OfLinkage(*code.linkage);
  if (inspection.gpu) {
    json["sm"] = *inspection.gpu;
    const Json runs[] = {true, false, nullptr, nullptr};
    json["runs"] = runs[static_cast<int>(inspection.Conclude())];
    json["kept_as_data"] = inspection.kept_as_data;
  }
  Json& fat_binaries = json["fat_binaries"] = Json::array();
  for (size_t i = 0; i < code.fat_binaries.size(); ++i) {
    fat_binaries.push_back(OfFatBinary(inspection, i, detail));
  }
  return Dump(json);
}

std::string ErrorAsJson(const std::string& path, const std::string& error) {
  return Dump({{"path", path}, {"error", error}});
}

}  // namespace mycudart::cli
