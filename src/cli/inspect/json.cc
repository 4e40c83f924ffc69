// Files, packages and sizes, for scripts. docs/inspect.md lists the fields.
#include "cli/json.h"

#include "cli/inspect/output.h"
#include "symbols/demangle.h"

namespace mycudart::cli {
namespace {

// Only ASCII comes out, so no name can steer a terminal. What is not UTF-8 becomes U+FFFD.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json OfLinkage(const image::Linkage& linkage) {
  const Json embedded[] = {nullptr, "nvidia", "mycudart"};
  return {{"static", embedded[static_cast<int>(linkage.embedded)]},
          {"shared", linkage.shared.empty() ? Json() : Json(linkage.shared)}};
}

Json OfName(const std::string& name, Detail detail) {
  Json json = {{"name", name}};
  if (detail.demangle) json["demangled"] = Demangle(name);
  return json;
}

Json OfKernel(const image::KernelInfo& kernel, Detail detail) {
  Json json = OfName(std::string(kernel.name), detail);
  json["code_size"] = kernel.code_size;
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

Json OfConclusion(Conclusion conclusion) {
  const Json runs[] = {true, false, nullptr, nullptr};
  return runs[static_cast<int>(conclusion)];
}

Json OfTarget(const image::Target& target) {
  constexpr const char* kKinds[] = {"cubin", "ptx", "lto-ir", "unknown", "tile-ir", "concatenated"};
  return {{"kind", kKinds[static_cast<int>(target.kind)]},
          {"sm", target.architecture},
          {"variant", image::Suffix(target.variant)}};
}

Json OfTarget(const image::Target& target, uint64_t size) {
  Json json = OfTarget(target);
  json["size"] = size;
  return json;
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

Json Figures(const Sizes::Images& images) {
  return {{"images", images.count}, {"size", images.unpacked}, {"stored_size", images.stored}};
}

Json Figures(const Sizes::File& file) {
  return {{"size", file.size}, {"device_code", file.device_code}};
}

Json Figures(const Sizes::Kernel& kernel) {
  return {{"images", kernel.images}, {"cubin_size", kernel.cubin}, {"ptx_size", kernel.ptx}};
}

Json OfTotals(const Sizes& sizes) {
  Json json = {{"path", sizes.path}, {"format", sizes.format}};
  if (sizes.zip_size) json["zip_size"] = *sizes.zip_size;
  json.update(Figures(sizes.total));
  json["kept_as_data"] = sizes.kept_as_data;
  json["unreadable"] = sizes.unreadable;
  return json;
}

}  // namespace

std::string AsJson(const Inspection& inspection, Detail detail) {
  const image::DeviceCode& code = inspection.code;
  Json json = {{"path", inspection.path}, {"format", Name(code.format)}};
  if (code.linkage) json["cudart"] = OfLinkage(*code.linkage);
  if (inspection.gpu) {
    json["sm"] = *inspection.gpu;
    json["runs"] = OfConclusion(inspection.Conclude());
    json["kept_as_data"] = inspection.kept_as_data;
  }
  Json& fat_binaries = json["fat_binaries"] = Json::array();
  for (size_t i = 0; i < code.fat_binaries.size(); ++i) {
    fat_binaries.push_back(OfFatBinary(inspection, i, detail));
  }
  return Dump(json);
}

std::string AsJson(const std::string& path, std::string_view format,
                   std::span<const std::string> files, const PackageVerdict* verdict) {
  Json json = {{"path", path}, {"format", format}};
  if (verdict != nullptr) {
    json["sm"] = verdict->gpu;
    json["runs"] = OfConclusion(verdict->Conclude());
    json["bundled_drivers"] = verdict->drivers;
  }
  // The files stay text, which takes a fraction of the memory that their JSON values would.
  std::string text = Dump(json);
  text.back() = ',';
  text += "\"files\":[";
  for (const std::string& file : files) text += Concat(&file == files.data() ? "\n" : ",\n", file);
  return text + "]}";
}

std::string AsJson(const Sizes& sizes, const Sizes* before, Detail detail) {
  const auto list = [&](const auto& rows, const auto& identify) {
    Json items = Json::array();
    for (const auto& row : rows) {
      Json& item = items.emplace_back(identify(row.key));
      item.update(Figures(row.now));
      if (before != nullptr) item["before"] = Figures(row.before);
    }
    return items;
  };
  const SizeTables tables(sizes, before);
  Json json = OfTotals(sizes);
  if (before != nullptr) json["before"] = OfTotals(*before);
  json["size_by_arch"] = list(tables.targets, [](const auto& target) { return OfTarget(target); });
  json["size_by_file"] = list(tables.files, [](const auto& name) { return Json{{"name", name}}; });
  if (detail.kernels) {
    json["size_by_kernel"] =
        list(tables.kernels, [&](const auto& name) { return OfName(name, detail); });
  }
  return Dump(json);
}

std::string ErrorAsJson(const std::string& path, const std::string& error) {
  return Dump({{"path", path}, {"error", error}});
}

}  // namespace mycudart::cli
