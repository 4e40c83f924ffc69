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

Loadable ExamineForCpu(image::Target target, Bytes bytes, int gpu) {
  if (target.kind == Kind::kPtx) {
    if (IsDriverSwitchOn("CUDA_DISABLE_PTX_JIT"))
      return {CUDA_ERROR_JIT_COMPILATION_DISABLED, {}, {}};
    return ExaminePtx({std::string(bytes.data(), strnlen(bytes.data(), bytes.size()))}, gpu);
  }
  std::vector<std::string> texts;
  if (target.kind == Kind::kCubin) texts = CarriedPtx(bytes);
  if (!texts.empty()) return ExaminePtx(std::move(texts), gpu);
  return {
      CUDA_ERROR_NO_BINARY_FOR_GPU, {}, "the CPU device runs PTX, and this is only machine code"};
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

Loadable ExamineImage(image::Target target, Bytes bytes, int ptx_version, int gpu) {
  if (Executes()) return ExamineForCpu(target, bytes, gpu);
  const image::Contents contents = image::ReadImage(target.kind, bytes);
  target.architecture = contents.architecture;
  Loadable loadable;
  loadable.code.target = target;
  for (image::KernelInfo& kernel : image::ReadKernels(target.kind, bytes))
    loadable.code.kernels.emplace(kernel.name, std::move(kernel.parameters));
  for (const auto& [name, size, managed] : contents.variables) {
    loadable.code.variables.emplace(name, Code::Variable{size, managed});
  }
  if (!image::Fits(target, gpu)) return loadable;

  loadable.result = CUDA_SUCCESS;
  if (target.kind != Kind::kPtx) return loadable;
  if (std::string_view(std::getenv("CUDA_DISABLE_PTX_JIT") ?: "") == "1") {
    loadable.result = CUDA_ERROR_JIT_COMPILATION_DISABLED;
  } else if (ptx_version > kCudaVersion / 1000 - 4) {  // CUDA 13 reads PTX 9.
    loadable.result = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    loadable.log = Concat("dry run: PTX ISA ", ptx_version, " is too new");
  }
  return loadable;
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
    return ExamineImage({Kind::kCubin}, Cubin(start), 0, gpu);
  }
  if (!image::StartsWithContainer({start, strnlen(start, 4)})) {
    return WithBodiesChecked(ExamineImage({Kind::kPtx}, {start, std::strlen(start) + 1}, 0, gpu));
  }
  std::list<image::Unpacked> unpacked;
  const image::Container container = Separate(image::ReadContainer(Container(start)), unpacked);
  Loadable loadable;
  std::array choices = {image::Accept::kCubinOrPtx, image::Accept::kOnlyPtx};
  if (Executes()) std::ranges::reverse(choices);
  for (const image::Accept accept : choices) {
    const image::Entry* entry = image::Select(container, gpu, accept);
    if (entry == nullptr || loadable.result != CUDA_ERROR_NO_BINARY_FOR_GPU) continue;
    loadable =
        ExamineImage(entry->target, image::Unpacked(*entry).bytes(), entry->version_major, gpu);
  }
  return loadable;
} catch (const image::Malformed& damage) {
  return {.result = CUDA_ERROR_INVALID_IMAGE, .code = {}, .log = damage.what()};
}

std::optional<std::string> ReadImageFile(const char* path) {
  std::ifstream file(path ?: "", std::ios::binary);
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
