#include "image/kernel_uses.h"

#include "image/bare_image.h"
#include "image/cubin_records.h"
#include "image/kernel_info.h"
#include "image/loaded_wrapper.h"
#include "image/select.h"
#include "image/unpacked.h"
#include "image/wrappers.h"

namespace mycudart::image {
namespace {

constexpr uint8_t kExternalFunctions = 0x0f;  // A record of .nv.info.NAME: their symbols' numbers.

using Names = std::initializer_list<std::string_view>;  // Or parts of them.

void SearchCubin(Bytes cubin, Names names, KernelSet& found) {
  constexpr std::string_view kPrefix = ".nv.info.";
  const ElfFile elf(cubin);
  const std::vector<ElfFile::Symbol> symbols = elf.Symbols(SHT_SYMTAB);
  const auto is_sought = [&](const ElfFile::Symbol& symbol) { return HasAny(symbol.name, names); };
  if (std::ranges::none_of(symbols, is_sought)) return;
  std::set<std::string_view> kernels;
  for (const ElfFile::Symbol& symbol : symbols) {
    if (IsKernel(symbol)) kernels.insert(symbol.name);
    found.is_all |= symbol.section != nullptr && is_sought(symbol);
  }
  for (const ElfFile::Section& section : elf.sections()) {
    if (!section.name.starts_with(kPrefix)) continue;
    const std::string_view caller = section.name.substr(kPrefix.size());
    ForEachRecord(elf.Data(section), [&](uint8_t attribute, Bytes value) {
      for (size_t at = 0; attribute == kExternalFunctions && at < value.size(); at += 4) {
        const auto callee = Read<uint32_t>(value, at, "a function's number");
        if (callee >= symbols.size() || !is_sought(symbols[callee])) continue;
        found.names.emplace(caller);
        found.is_all |= !kernels.contains(caller);
      }
    });
  }
}

// An operand ends in a comma or a semicolon. A declaration's name is followed by its parameters, up
// to a semicolon, and their names begin with its own.
bool HasOperand(std::string_view ptx, Names names) {
  return std::ranges::any_of(names, [=](std::string_view name) {
    for (size_t at = 0; (at = ptx.find(name, at)) != std::string_view::npos;
         at = ptx.find(';', at)) {
      at = ptx.find_first_of(",;(", at);
      if (at != std::string_view::npos && ptx[at] != '(') return true;
    }
    return false;
  });
}

void SearchPtx(Bytes ptx, Names names, KernelSet& found) {
  std::string_view rest = AsText(ptx).substr(0, AsText(ptx).find('\0'));
  if (!HasOperand(rest, names)) return;
  for (const KernelInfo& kernel : ReadPtxKernels(rest)) {
    const size_t start = rest.rfind(".entry", kernel.name.data() - rest.data());
    found.is_all |= HasOperand(rest.substr(0, start), names);
    if (HasOperand(rest.substr(start, kernel.code_size), names)) found.names.emplace(kernel.name);
    rest.remove_prefix(start + kernel.code_size);
  }
  found.is_all |= HasOperand(rest, names);
}

void AddImage(Bytes image, KernelUses& uses) {
  const auto search = StartsWithCubin(image) ? SearchCubin : SearchPtx;
  search(image, {"vprintf", "%gridid", "cudaCDP", "cudaLaunchDevice"}, uses.graph_hazards);
  search(image, {"__assertfail"}, uses.assertions);
}

void AddContainer(const Container& container, int gpu, KernelUses& uses) {
  if (IsLeftToDriver(container)) throw Malformed("it may run an image that we cannot read");
  const std::set entries = {Select(container, gpu), Select(container, gpu, Accept::kOnlyPtx)};
  for (const Entry* entry : entries) {
    if (entry != nullptr) AddImage(Unpacked(*entry).bytes(), uses);
  }
}

}  // namespace

KernelUses FindKernelUses(Bytes image, int gpu) try {
  KernelUses uses;
  if (Read<uint32_t>(image, 0, "its start") == WrapperLayout::kMagic) {
    const Wrapper wrapper(image.data());
    AddContainer(wrapper.ReadContainer(), gpu, uses);
    for (const Container& object : wrapper.ReadObjects()) AddContainer(object, gpu, uses);
  } else if (StartsWithContainer(image)) {
    AddContainer(ReadContainer(image), gpu, uses);
  } else {
    AddImage(image, uses);
  }
  return uses;
} catch (const Malformed&) {
  return {{true, {}}, {true, {}}};
}

}  // namespace mycudart::image
