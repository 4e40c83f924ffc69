// The linker. Its output has the symbols of its inputs, and neither code nor parameters.
#include <elf.h>

#include "dryrun/code.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

struct Link : Object {
  int gpu = 0;
  Code code;
  std::string cubin;
};

std::string WriteCubin(const Code& code, int gpu) {
  enum : uint8_t { kStrings = 1, kSymbols, kVariables, kSections };
  std::string strings("\0.nv.global\0", 12);
  std::string symbols(sizeof(Elf64_Sym), '\0');
  const auto add = [&](const std::string& name, uint8_t type, uint8_t other, size_t size) {
    const Elf64_Sym symbol{static_cast<uint32_t>(strings.size()), type, other, kVariables, 0, size};
    symbols += image::AsText(image::BytesOf(symbol));
    strings += name + '\0';
  };
  for (const auto& [name, parameters] : code.kernels) add(name, STT_FUNC, 0x10, 0);
  for (const auto& [name, v] : code.variables) add(name, STT_OBJECT, v.managed ? 0x4 : 0, v.size);
  strings.resize((strings.size() + 7) / 8 * 8);

  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG "\2\1\1\x41\x08", 9);
  header.e_type = ET_EXEC;
  header.e_machine = EM_CUDA;
  header.e_flags = gpu << 8;
  header.e_ehsize = sizeof header;
  header.e_shoff = sizeof header + strings.size() + symbols.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = kSections;
  header.e_shstrndx = kStrings;
  const Elf64_Shdr sections[kSections] = {
      {},
      {0, SHT_STRTAB, 0, 0, sizeof header, strings.size(), 0, 0, 1, 0},
      {0, SHT_SYMTAB, 0, 0, sizeof header + strings.size(), symbols.size(), kStrings, 0, 8,
       sizeof(Elf64_Sym)},
      {1, SHT_NOBITS, 0, 0, 0, 0, 0, 0, 1, 0}};
  return Concat(image::AsText(image::BytesOf(header)), strings, symbols,
                image::AsText(image::BytesOf(sections)));
}

}  // namespace

CUresult cuLinkCreate(unsigned count, CUjit_option* names, void** values, CUlinkState* state) {
  return Call(Needs::kContext, [=] {
    auto* link = Create<Link>(CurrentContext());
    link->gpu = State().gpus[CurrentContext()->device].architecture;
    for (unsigned i = 0; i < count; ++i) {
      if (names[i] == CU_JIT_TARGET)
        link->gpu = static_cast<uint16_t>(reinterpret_cast<size_t>(values[i]));
    }
    Note(Concat("for sm_", link->gpu));
    return Answer(state, link);
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType /*type*/, void* data, size_t /*size*/,
                       const char* /*name*/, unsigned /*count*/, CUjit_option* /*names*/,
                       void** /*values*/) {
  return CallOn<Link>(state, [=](Link& link) {
    Loadable input = Examine(data, link.gpu);
    Note(image::Name(input.code.target));
    link.code.kernels.merge(input.code.kernels);
    link.code.variables.merge(input.code.variables);
    return input.result;
  });
}

CUresult cuLinkComplete(CUlinkState state, void** cubin, size_t* size) {
  return CallOn<Link>(state, [=](Link& link) {
    link.cubin = WriteCubin(link.code, link.gpu);
    *size = link.cubin.size();
    return Answer(cubin, link.cubin.data());
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return Call(Needs::kInit, [=] { return Destroy<Link>(state); });
}
