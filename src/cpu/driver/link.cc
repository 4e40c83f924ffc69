// The linker. Its output has the symbols of its inputs, and on the CPU device their PTX.
#include <elf.h>

#include "cpu/driver/code.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

struct Link : Object {
  int gpu = 0;
  Code code;
  std::vector<std::string> texts;
  std::vector<CUjit_option> option_names;
  std::vector<void*> option_values;
  std::string cubin;
};

CUresult Report(const Link& link, const Loadable& loadable) {
  WriteLog(loadable.log, link.option_names.size(), link.option_names.data(),
           link.option_values.data());
  return loadable.result;
}

CUresult AddInput(Link& link, const std::string& data) {
  Loadable input = Examine(data.c_str(), link.gpu);
  Note(image::Name(input.code.target));
  link.code.kernels.merge(input.code.kernels);
  link.code.variables.merge(input.code.variables);
  if (input.code.ptx != nullptr)
    std::ranges::copy(input.code.ptx->texts(), std::back_inserter(link.texts));
  // A -rdc program has libcudadevrt, which is only machine code. A kernel that calls it is refused.
  if (Executes() && input.result == CUDA_ERROR_NO_BINARY_FOR_GPU) return CUDA_SUCCESS;
  return Report(link, input);
}

std::string WriteCubin(const Link& link) {
  enum : uint8_t { kStrings = 1, kSymbols, kVariables, kTexts, kSections };
  const Code& code = link.code;
  std::string texts;
  for (const std::string& text : link.texts) texts += text + '\0';
  std::string strings = Concat(std::string("\0.nv.global\0", 12), kLinkedPtxSection) + '\0';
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
  header.e_flags = link.gpu << 8;
  header.e_ehsize = sizeof header;
  const size_t texts_start = sizeof header + strings.size() + symbols.size();
  header.e_shoff = (texts_start + texts.size() + 7) / 8 * 8;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = kSections;
  header.e_shstrndx = kStrings;
  const Elf64_Shdr sections[kSections] = {
      {},
      {0, SHT_STRTAB, 0, 0, sizeof header, strings.size(), 0, 0, 1, 0},
      {0, SHT_SYMTAB, 0, 0, sizeof header + strings.size(), symbols.size(), kStrings, 0, 8,
       sizeof(Elf64_Sym)},
      {1, SHT_NOBITS, 0, 0, 0, 0, 0, 0, 1, 0},
      {12, SHT_PROGBITS, 0, 0, texts_start, texts.size(), 0, 0, 1, 0}};
  texts.resize(header.e_shoff - texts_start);
  return Concat(image::AsText(image::BytesOf(header)), strings, symbols, texts,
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
    link->option_names.assign(names, names + count);
    link->option_values.assign(values, values + count);
    Note(Concat("for sm_", link->gpu));
    return Answer(state, link);
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType /*type*/, void* data, size_t size,
                       const char* /*name*/, unsigned /*count*/, CUjit_option* /*names*/,
                       void** /*values*/) {
  return CallOn<Link>(state, [=](Link& link) {
    if (data == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
    return AddInput(link, std::string(static_cast<const char*>(data), size));
  });
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType /*type*/, const char* path,
                       unsigned /*count*/, CUjit_option* /*names*/, void** /*values*/) {
  return CallOn<Link>(state, [=](Link& link) {
    const std::optional<std::string> data = ReadImageFile(path);
    return data ? AddInput(link, *data) : CUDA_ERROR_FILE_NOT_FOUND;
  });
}

CUresult cuLinkComplete(CUlinkState state, void** cubin, size_t* size) {
  return CallOn<Link>(state, [=](Link& link) {
    if (Executes()) {
      RETURN_IF_FAILED(Report(link, ExaminePtx(link.texts, link.gpu)));
    }
    link.cubin = WriteCubin(link);
    Answer(size, link.cubin.size());
    return Answer(cubin, link.cubin.data());
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return Call(Needs::kInit, [=] { return Destroy<Link>(state); });
}
