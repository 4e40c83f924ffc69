#include "runtime/narration.h"

#include "base/guarded.h"
#include "base/settings.h"
#include "dl/mapping.h"
#include "errors/errors.h"
#include "image/select.h"
#include "symbols/demangle.h"

namespace mycudart::step {
namespace {

// A step for which there is no memory is left out.
void Say(const char* name, const auto& compose) noexcept {
  if (name != nullptr) Guarded([&] { layers::ReportStep(name, compose()); });
}

std::string Shape(dim3 d) { return DescribeShape(d.x, d.y, d.z); }

}  // namespace

void FatBinary(const void* wrapper) noexcept {
  Say("", [&] {
    const std::string file = FindMapping(wrapper).file;
    return Concat("__cudaRegisterFatBinary: ", file.empty() ? "the program" : file,
                  " hands over its device code, which is not read yet");
  });
}

void Registration(const char* name) noexcept {
  Say(name, [&] {
    return Concat("__cudaRegisterFunction: the address of a stub on the host stands for ",
                  Demangle(name));
  });
}

void Push(dim3 grid, dim3 block, size_t shared_bytes) noexcept {
  Say("", [&] {
    return Concat("__cudaPushCallConfiguration: <<<", Shape(grid), ", ", Shape(block), ", ",
                  shared_bytes, ">>> goes on this thread's stack, and the stub is called");
  });
}

void GetHandle(const char* name) noexcept {
  Say(name, [] { return "__cudaGetKernel: the stub asks for its handle, this once"; });
}

void Pop() noexcept {
  Say("", [] { return "__cudaPopCallConfiguration: the stub takes the configuration back"; });
}

void StubHandle(const char* name) noexcept {
  Say(name, [] {
    return "__cudaLaunchKernel: the stub passes its handle, and a pointer to each argument";
  });
}

void StubAddress(const char* name) noexcept {
  Say(name, [] { return "cudaLaunchKernel: the kernel is looked up by its stub's address"; });
}

void Images(const char* name, const image::Container& container, int gpu) noexcept {
  Say(name, [&] {
    return Concat("first use on sm_", gpu, ": the fat binary is read, and has ", container.size(),
                  container.size() == 1 ? " image" : " images");
  });
  const bool left_to_driver = image::IsLeftToDriver(container);
  const image::Entry* chosen = image::Select(container, gpu, image::AcceptedImages());
  for (const image::Entry& entry : container) {
    Say(name, [&] {
      const bool forced_out = entry.target.kind == image::Kind::kCubin &&
                              image::AcceptedImages() == image::Accept::kOnlyPtx;
      const std::string verdict =
          !image::Fits(entry.target, gpu) ? image::WhereItRuns(entry.target)
          : left_to_driver                ? "fits, and the driver will choose"
          : &entry == chosen
              ? (IsCpuDeviceChosen() ? "is chosen, since the CPU device runs PTX" : "is chosen")
          : !forced_out         ? "fits, but another fits better"
          : IsCpuDeviceChosen() ? "is machine code, and the CPU device runs only PTX"
                                : "is ruled out by CUDA_FORCE_PTX_JIT";
      return Concat("  ", image::Name(entry.target), " ", verdict);
    });
  }
}

void Link(const char* name, size_t objects, int gpu) noexcept {
  Say(name, [&] {
    return Concat("cuLinkComplete: no linked cubin fits, so the driver links ", objects,
                  " objects for sm_", gpu);
  });
}

void Load(const char* name, const image::Entry& chosen, bool has_state, bool as_library) noexcept {
  const bool ptx = chosen.target.kind == image::Kind::kPtx;
  if (chosen.compression != image::Compression::kNone) {
    Say(name, [&] {
      return Concat(chosen.compression == image::Compression::kLz4 ? "LZ4" : "zstd",
                    " unpacks it from ", chosen.payload.size(), " to ", chosen.unpacked_size,
                    " bytes");
    });
  }
  Say(name, [&] {
    const char* call = as_library ? "cuLibraryLoadData"
                       : ptx      ? "cuModuleLoadDataEx"
                                  : "cuModuleLoadData";
    const char* form = !as_library                    ? "a module of this context"
                       : IsOpaque(chosen.target.kind) ? "a library, because it may have variables"
                       : has_state ? "a library, which spans contexts, because it has variables"
                                   : "a library, because it is needed beyond one context";
    return Concat(call, ": ", image::Name(chosen.target), " is loaded as ", form,
                  !ptx ? ""
                  : IsCpuDeviceChosen()
                      ? "; the CPU device will translate each kernel at its first launch"
                      : "; the driver's JIT compiles it, or has it cached");
  });
}

void Refusal(const char* name, Status status) noexcept {
  Say(name, [&] { return Concat("the driver refuses it: ", ErrorText(status.code())); });
}

void LookUp(const char* name, bool in_library) noexcept {
  Say(name, [&] {
    return Concat(in_library ? "cuLibraryGetKernel" : "cuModuleGetFunction", ": ", name,
                  " is found, and kept for later launches");
  });
}

void Launch(const char* name, CUfunction function, CUkernel in_library,
            const CUlaunchConfig& config) noexcept {
  Say(name, [&] {
    std::string attributes;
    for (unsigned i = 0; config.attrs != nullptr && i < config.numAttrs; ++i) {
      attributes += Concat(i == 0 ? ", attribute ids " : " ", static_cast<int>(config.attrs[i].id));
    }
    return Concat("cuLaunchKernelEx: the ",
                  function == reinterpret_cast<CUfunction>(in_library) ? "library's kernel"
                  : in_library != nullptr ? "library's function in this context"
                                          : "module's function",
                  ", grid ", Shape({config.gridDimX, config.gridDimY, config.gridDimZ}), ", block ",
                  Shape({config.blockDimX, config.blockDimY, config.blockDimZ}), ", ",
                  config.sharedMemBytes, " bytes of dynamic shared memory", attributes);
  });
}

}  // namespace mycudart::step
