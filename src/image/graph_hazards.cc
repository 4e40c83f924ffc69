#include "image/graph_hazards.h"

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

bool IsHazardousCall(std::string_view function) {
  return function == "vprintf" || HasAny(function, {"cudaCDP", "cudaLaunchDevice"});
}

void AddCubin(Bytes cubin, GraphHazards& hazards) {
  constexpr std::string_view kPrefix = ".nv.info.";
  const ElfFile elf(cubin);
  const std::vector<ElfFile::Symbol> symbols = elf.Symbols(SHT_SYMTAB);
  if (std::ranges::none_of(symbols, IsHazardousCall, &ElfFile::Symbol::name)) return;
  std::set<std::string_view> kernels;
  for (const ElfFile::Symbol& symbol : symbols) {
    if (IsKernel(symbol)) kernels.insert(symbol.name);
    hazards.in_all |= symbol.section != nullptr && IsHazardousCall(symbol.name);
  }
  for (const ElfFile::Section& section : elf.sections()) {
    if (!section.name.starts_with(kPrefix)) continue;
    const std::string_view caller = section.name.substr(kPrefix.size());
    ForEachRecord(elf.Data(section), [&](uint8_t attribute, Bytes value) {
      for (size_t at = 0; attribute == kExternalFunctions && at < value.size(); at += 4) {
        const auto callee = Read<uint32_t>(value, at, "a function's number");
        if (callee >= symbols.size() || !IsHazardousCall(symbols[callee].name)) continue;
        hazards.kernels.emplace(caller);
        hazards.in_all |= !kernels.contains(caller);
      }
    });
  }
}

// A function's name is followed by a comma where it is called, and not where it is declared.
bool HasHazard(std::string_view ptx) {
  constexpr std::string_view kPrintf = "vprintf";
  for (size_t at = 0; (at = ptx.find(kPrintf, at)) != std::string_view::npos;) {
    at += kPrintf.size();
    if (Trim(ptx.substr(at)).starts_with(',')) return true;
  }
  return HasAny(ptx, {"%gridid", "cudaCDP", "cudaLaunchDevice"});
}

void AddPtx(Bytes ptx, GraphHazards& hazards) {
  std::string_view rest = AsText(ptx).substr(0, AsText(ptx).find('\0'));
  if (!HasHazard(rest)) return;
  for (const KernelInfo& kernel : ReadPtxKernels(rest)) {
    const size_t start = rest.rfind(".entry", kernel.name.data() - rest.data());
    hazards.in_all |= HasHazard(rest.substr(0, start));
    if (HasHazard(rest.substr(start, kernel.code_size))) hazards.kernels.emplace(kernel.name);
    rest.remove_prefix(start + kernel.code_size);
  }
  hazards.in_all |= HasHazard(rest);
}

void AddContainer(const Container& container, int gpu, GraphHazards& hazards) {
  hazards.in_all |= IsLeftToDriver(container);
  const Entry* best = Select(container, gpu);
  if (best != nullptr && best->target.kind == Kind::kCubin)
    AddCubin(Unpacked(*best).bytes(), hazards);
  if (const Entry* ptx = Select(container, gpu, Accept::kOnlyPtx))
    AddPtx(Unpacked(*ptx).bytes(), hazards);
}

}  // namespace

GraphHazards FindGraphHazards(Bytes image, int gpu) try {
  GraphHazards hazards;
  if (Read<uint32_t>(image, 0, "its start") == WrapperLayout::kMagic) {
    const Wrapper wrapper(image.data());
    AddContainer(wrapper.ReadContainer(), gpu, hazards);
    for (const Container& object : wrapper.ReadObjects()) AddContainer(object, gpu, hazards);
  } else if (StartsWithContainer(image)) {
    AddContainer(ReadContainer(image), gpu, hazards);
  } else if (StartsWithCubin(image)) {
    AddCubin(image, hazards);
  } else {
    AddPtx(image, hazards);
  }
  return hazards;
} catch (const Malformed&) {
  return {.in_all = true, .kernels = {}};
}

}  // namespace mycudart::image
