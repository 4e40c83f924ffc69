// Reads the records that ptxas leaves in .nv.info sections. docs/formats.md has their layout.
#include <unordered_map>

#include "image/cubin_records.h"
#include "image/elf_file.h"
#include "image/kernel_info.h"

namespace mycudart::image {
namespace {

constexpr uint8_t kMinStackSize = 0x12;
constexpr uint8_t kParameterInfo = 0x17;
constexpr uint8_t kRegisterCount = 0x2f;
constexpr uint8_t kParameterInfoV2 = 0x45;  // For kernels with over 4 KB of arguments.

constexpr uint32_t kUnknownStackSize = 0xffffffff;

struct ParameterRecord {
  uint32_t index;
  uint16_t ordinal;
  uint16_t offset;
  uint32_t size_and_flags;
};

struct FunctionRecord {
  uint32_t symbol;
  uint32_t value;
};

std::vector<Parameter> ReadParameters(Bytes section) {
  std::vector<std::pair<uint16_t, Parameter>> numbered;
  ForEachRecord(section, [&](uint8_t attribute, Bytes value) {
    if (attribute != kParameterInfo && attribute != kParameterInfoV2) return;
    const auto [index, ordinal, offset, word] = Read<ParameterRecord>(value, 0, "a parameter");
    const uint32_t size = attribute == kParameterInfo ? word >> 18 : word & 0xffff;
    numbered.emplace_back(ordinal, Parameter{offset, size});
  });
  std::vector<Parameter> parameters(numbered.size());
  std::vector<bool> seen(numbered.size());
  for (const auto& [ordinal, parameter] : numbered) {
    if (ordinal >= seen.size() || seen[ordinal]) {
      throw Malformed("a kernel's parameters are misnumbered");
    }
    seen[ordinal] = true;
    parameters[ordinal] = parameter;
  }
  return parameters;
}

// A cubin may have thousands of kernels and several sections for each, so nothing here searches.
class KernelReader {
 public:
  explicit KernelReader(Bytes cubin) : elf_(cubin), unread_(cubin.size()) {
    if (elf_.header().e_machine != EM_CUDA) throw Malformed("a cubin is not for NVIDIA GPUs");
  }

  std::vector<KernelInfo> ReadAll() && {
    FindKernels();
    for (const ElfFile::Section& section : elf_.sections()) {
      const uint64_t size = section.header.sh_size;
      if (section.name == ".nv.info") {
        ReadFunctionRecords(Records(section));
      } else if (KernelInfo* kernel = Owner(section, ".nv.info.")) {
        kernel->parameters = ReadParameters(Records(section));
      } else if (Resources* shared = ResourcesOf(Owner(section, ".nv.shared."))) {
        shared->shared = size;
      } else if (Resources* local = ResourcesOf(Owner(section, ".nv.local."))) {
        local->local = size;
      } else if (Resources* constant = ResourcesOf(Owner(section, ".nv.constant0."))) {
        constant->constant = size;
      }
    }
    return std::move(kernels_);
  }

 private:
  static Resources* ResourcesOf(KernelInfo* kernel) {
    return kernel != nullptr && kernel->resources ? &*kernel->resources : nullptr;
  }

  void FindKernels() {
    const std::vector<ElfFile::Symbol> symbols = elf_.Symbols(SHT_SYMTAB);
    for (size_t i = 0; i < symbols.size(); ++i) {
      if (!IsKernel(symbols[i])) continue;
      by_name_.emplace(symbols[i].name, kernels_.size());
      by_symbol_.emplace(i, kernels_.size());
      // Older cubins have the count only here. A record overrides it.
      Resources resources;
      resources.registers = symbols[i].section->header.sh_info >> 24;
      kernels_.push_back({symbols[i].name, {}, resources, symbols[i].section->header.sh_size});
    }
  }

  // The kernel whose name follows `prefix` in the section's, if any.
  KernelInfo* Owner(const ElfFile::Section& section, std::string_view prefix) {
    if (!section.name.starts_with(prefix)) return nullptr;
    const auto found = by_name_.find(section.name.substr(prefix.size()));
    return found == by_name_.end() ? nullptr : &kernels_[found->second];
  }

  // Sections that share their bytes could make a small file take for ever.
  Bytes Records(const ElfFile::Section& section) {
    const Bytes data = elf_.Data(section);
    if (data.size() > unread_) throw Malformed("a cubin's sections overlap");
    unread_ -= data.size();
    return data;
  }

  void ReadFunctionRecords(Bytes section) {
    ForEachRecord(section, [&](uint8_t attribute, Bytes value) {
      if (attribute != kRegisterCount && attribute != kMinStackSize) return;
      const auto record = Read<FunctionRecord>(value, 0, "a function's attribute");
      const auto found = by_symbol_.find(record.symbol);
      Resources* resources =
          ResourcesOf(found == by_symbol_.end() ? nullptr : &kernels_[found->second]);
      if (resources == nullptr) return;  // A __device__ function.
      if (attribute == kRegisterCount) {
        resources->registers = record.value;
      } else if (record.value != kUnknownStackSize) {
        resources->stack = record.value;
      }
    });
  }

  ElfFile elf_;
  size_t unread_;
  std::vector<KernelInfo> kernels_;
  std::unordered_map<std::string_view, size_t> by_name_;
  std::unordered_map<size_t, size_t> by_symbol_;
};

}  // namespace

std::vector<KernelInfo> ReadCubinKernels(Bytes cubin) { return KernelReader(cubin).ReadAll(); }

}  // namespace mycudart::image
