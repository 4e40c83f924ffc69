#include "dryrun/code.h"

#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>

#include "image/contents.h"
#include "image/select.h"
#include "image/unpacked.h"

namespace mycudart::dryrun {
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

Loadable ExamineImage(image::Target target, Bytes bytes, int ptx_version, int gpu) {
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

Loadable Examine(const void* data, int gpu) try {
  const auto* start = static_cast<const char*>(data);
  if (std::strncmp(start, ELFMAG, SELFMAG) == 0) {
    return ExamineImage({Kind::kCubin}, Cubin(start), 0, gpu);
  }
  if (!image::StartsWithContainer({start, strnlen(start, 4)})) {
    return ExamineImage({Kind::kPtx}, {start, std::strlen(start) + 1}, 0, gpu);
  }
  std::list<image::Unpacked> unpacked;
  const image::Container container = Separate(image::ReadContainer(Container(start)), unpacked);
  Loadable loadable;
  for (const auto accept : {image::Accept::kCubinOrPtx, image::Accept::kOnlyPtx}) {
    const image::Entry* entry = image::Select(container, gpu, accept);
    if (entry == nullptr || loadable.result != CUDA_ERROR_NO_BINARY_FOR_GPU) break;
    loadable =
        ExamineImage(entry->target, image::Unpacked(*entry).bytes(), entry->version_major, gpu);
  }
  return loadable;
} catch (const image::Malformed& damage) {
  return {.result = CUDA_ERROR_INVALID_IMAGE, .code = {}, .log = damage.what()};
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

}  // namespace mycudart::dryrun
