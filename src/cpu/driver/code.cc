#include "cpu/driver/code.h"

#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <list>
#include <sstream>

#include "base/settings.h"
#include "cpu/compiler/program.h"
#include "image/contents.h"
#include "image/elf_file.h"
#include "image/select.h"
#include "image/unpacked.h"
#include "ptx/parser.h"

namespace mycudart::standin {
namespace {

using image::Bytes;
using image::Kind;

// The loaders take no size. A cubin ends with its section table or its segment table.
Bytes Cubin(const char* start) {
  const auto header = image::Read<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0, "an ELF header");
  return {start, std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                          header.e_phoff + size_t{header.e_phnum} * header.e_phentsize)};
}

Bytes Container(const char* start) {
  return {start, 16 + image::Read<uint64_t>({start, 16}, 8, "a container's size")};
}

// Cubins that were compiled with line information have their PTX too, with a NUL after each line.
std::vector<std::string> CarriedPtx(Bytes cubin) {
  const image::ElfFile file(cubin);
  std::vector<std::string> texts;
  for (const image::ElfFile::Section& section : file.sections()) {
    if (section.name == kLinkedPtxSection) {
      for (std::string_view rest = image::AsText(file.Data(section)); !rest.empty();) {
        const std::string_view text = rest.substr(0, rest.find('\0'));
        rest.remove_prefix(std::min(texts.emplace_back(text).size() + 1, rest.size()));
      }
    } else if (section.name.starts_with(".nv_debug_ptx_txt")) {
      std::ranges::replace(texts.emplace_back(image::AsText(file.Data(section))), '\0', '\n');
    }
  }
  return texts;
}

bool ForbidsFusion(const image::Entry& entry) {
  const std::string_view header(entry.whole.data(), entry.payload.data());
  return HasAny(header, {"-fmad=false", "-fmad false"});
}

Loadable ExamineForCpu(const image::Entry& entry, Bytes bytes, int gpu) {
  std::vector<std::string> texts;
  if (entry.target.kind == Kind::kCubin) texts = CarriedPtx(bytes);
  if (entry.target.kind == Kind::kPtx)
    texts.emplace_back(bytes.data(), strnlen(bytes.data(), bytes.size()));
  if (texts.empty())
    return {CUDA_ERROR_NO_BINARY_FOR_GPU,
            {},
            "the CPU device runs PTX, and this is only machine code. Ask the compiler for PTX, or "
            "for a cubin with -lineinfo, which carries its PTX"};
  if (!entry.whole.empty() && ForbidsFusion(entry))
    texts.back() += Concat("\n.pragma ", ptx::kNoFusion, ";");
  return ExaminePtx(std::move(texts), gpu);
}

// A compiler's PTX is read as it is needed. What a program loads as text may have been written by
// hand, and a GPU's driver reports its mistakes at once.
Loadable WithBodiesChecked(Loadable loadable) try {
  if (loadable.code.ptx == nullptr) return loadable;
  for (const ptx::Symbol& symbol : loadable.code.ptx->symbols()) {
    if (symbol.function != nullptr) ptx::ParseBody(*symbol.function);
  }
  return loadable;
} catch (const ptx::Malformed& mistake) {
  return {CUDA_ERROR_INVALID_PTX, {}, mistake.what()};
}

Loadable ExamineForDryRun(image::Target target, Bytes bytes, int gpu) {
  const image::Contents contents = image::ReadImage(target.kind, bytes);
  target.architecture = contents.architecture;
  Loadable loadable;
  loadable.code.target = target;
  for (image::KernelInfo& kernel : image::ReadKernels(target.kind, bytes))
    loadable.code.kernels.emplace(kernel.name, std::move(kernel.parameters));
  for (const auto& [name, size, managed] : contents.variables)
    loadable.code.variables.emplace(name, Code::Variable{size, managed});
  if (image::Fits(target, gpu)) loadable.result = CUDA_SUCCESS;
  return loadable;
}

Loadable ExamineImage(const image::Entry& entry, Bytes bytes, int gpu) {
  const bool is_ptx = entry.target.kind == Kind::kPtx;
  if (is_ptx && IsDriverSwitchOn("CUDA_DISABLE_PTX_JIT"))
    return {CUDA_ERROR_JIT_COMPILATION_DISABLED, {entry.target, {}, {}, {}}, {}};
  if (is_ptx && entry.version_major > kCudaVersion / 1000 - 4) {  // CUDA 13 reads PTX 9.
    return {CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            {entry.target, {}, {}, {}},
            Concat("PTX ISA ", entry.version_major, " is too new")};
  }
  return Executes() ? ExamineForCpu(entry, bytes, gpu) : ExamineForDryRun(entry.target, bytes, gpu);
}

// For an image that is in no container.
Loadable ExamineImage(Kind kind, Bytes bytes, int gpu) {
  image::Entry entry;
  entry.target.kind = kind;
  return ExamineImage(entry, bytes, gpu);
}

// The images that a driver sees: each part of a concatenated entry is one, in `unpacked`.
image::Container Separate(const image::Container& container, std::list<image::Unpacked>& unpacked) {
  image::Container images = container;
  for (const image::Entry& entry : container) {
    if (entry.target.kind != Kind::kConcatenated) continue;
    const Bytes all = unpacked.emplace_back(entry).bytes();
    for (const image::Part& part : image::ReadParts(entry)) {
      image::Entry& separate = images.emplace_back();
      separate.target = part.target;
      separate.version_major = part.version_major;
      separate.payload = all.subspan(part.offset, part.size);
    }
  }
  return images;
}

}  // namespace

Loadable ExaminePtx(std::vector<std::string> texts, int gpu) try {
  Loadable loadable{CUDA_SUCCESS, {}, {}};
  Code& code = loadable.code;
  code.ptx = std::make_shared<const ptx::Linked>(std::move(texts));
  code.target.kind = Kind::kPtx;
  for (const ptx::Module& module : code.ptx->modules())
    code.target.architecture = std::max(code.target.architecture, module.architecture);
  if (code.target.architecture > gpu) {
    return {CUDA_ERROR_INVALID_PTX,
            {},
            Concat("the PTX is for sm_", code.target.architecture, ", and the device is sm_", gpu)};
  }
  for (const auto& [module, function, variable] : code.ptx->symbols()) {
    if (function != nullptr && function->is_kernel) {
      std::vector<image::Parameter> parameters;
      for (const auto [offset, size] : cpu::LayOutParameters(*function))
        parameters.push_back({offset, size});
      code.kernels.emplace(function->name, std::move(parameters));
    }
    if (variable != nullptr && variable->space != ptx::Space::kShared)
      code.variables.emplace(variable->name, Code::Variable{variable->size, variable->is_managed});
  }
  return loadable;
} catch (const ptx::Malformed& mistake) {
  return {CUDA_ERROR_INVALID_PTX, {}, mistake.what()};
}

Loadable Examine(const void* data, int gpu) try {
  if (data == nullptr) return {CUDA_ERROR_INVALID_VALUE, {}, {}};
  const auto* start = static_cast<const char*>(data);
  // nvcc's wrapper has its magic number, a version, and then a pointer to the container.
  if (std::strncmp(start, "\xB1\x43\x62\x46", 4) == 0)
    start = image::Read<const char*>({start, 16}, 8, "a wrapper");
  if (std::strncmp(start, ELFMAG, SELFMAG) == 0) {
    return ExamineImage(Kind::kCubin, Cubin(start), gpu);
  }
  if (!image::StartsWithContainer({start, strnlen(start, 4)})) {
    return WithBodiesChecked(ExamineImage(Kind::kPtx, {start, std::strlen(start) + 1}, gpu));
  }
  std::list<image::Unpacked> unpacked;
  const image::Container container = Separate(image::ReadContainer(Container(start)), unpacked);
  Loadable loadable;
  std::array choices = {image::Accept::kCubinOrPtx, image::Accept::kOnlyPtx};
  if (Executes()) std::ranges::reverse(choices);
  for (const image::Accept accept : choices) {
    const image::Entry* entry = image::Select(container, gpu, accept);
    if (entry == nullptr || loadable.result != CUDA_ERROR_NO_BINARY_FOR_GPU) continue;
    loadable = ExamineImage(*entry, image::Unpacked(*entry).bytes(), gpu);
  }
  return loadable;
} catch (const image::Malformed& damage) {
  return {.result = CUDA_ERROR_INVALID_IMAGE, .code = {}, .log = damage.what()};
}

std::optional<std::string> ReadImageFile(const char* path) {
  const std::ifstream file(path ?: "", std::ios::binary);
  std::ostringstream data;
  if (!(data << file.rdbuf())) return std::nullopt;
  return std::move(data).str();
}

void WriteLog(std::string_view log, unsigned count, const CUjit_option* names,
              void* const* values) {
  char* buffer = nullptr;
  size_t size = 0;
  for (unsigned i = 0; i < count; ++i) {
    if (names[i] == CU_JIT_ERROR_LOG_BUFFER) buffer = static_cast<char*>(values[i]);
    if (names[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size = reinterpret_cast<size_t>(values[i]);
  }
  if (buffer != nullptr) std::snprintf(buffer, size, "%s", std::string(log).c_str());
}

}  // namespace mycudart::standin
